/* What S3's refusals mean, and what the user can do about them. */
#pragma once

#include "io/remote/s3/credentials.h"

typedef struct hr_s3_refusal {
    int status;
    const char *code; /* S3's word for it, or empty */
    bool of_new_key;  /* the request was for an object that has not been seen */
} hr_s3_refusal;

bool hr_s3_blames_region(hr_s3_refusal refusal);
bool hr_s3_blames_old_keys(hr_s3_refusal refusal);
/* Appends to the message. */
void hr_s3_advise(hr_s3_refusal refusal, const hr_credentials *credentials, hr_error *err);
