/* From an s3:// URL to a GET request with a signature of version 4. libcurl can sign too, but how
 * well depends on its version, which is the system's choice. */
#pragma once

#include "core/base/buf.h"
#include "io/remote/s3/aws_config.h"
#include "io/remote/s3/sha256.h"

#include <time.h>

typedef struct hr_s3_request {
    hr_buf url;
    hr_buf headers; /* lines, each ending in a line feed */
    /* The last signing key, which holds for a day, and the secret and scope that it was made of. */
    hr_digest key;
    char key_origin[512];
} hr_s3_request;

/* Refills `request`. `query` is encoded and sorted, or empty. False when out of memory. */
bool hr_s3_request_make(hr_s3_request *request, const hr_aws_config *config, const char *region,
                        const char *url, const char *query, time_t now);
/* The same for a HEAD of the URL's bucket, whose reply names its region. */
bool hr_s3_head_bucket(hr_s3_request *request, const hr_aws_config *config, const char *region,
                       const char *url, time_t now);
/* HR_EINVAL for a kind of bucket that these requests cannot reach. */
hr_status hr_s3_check_bucket(const hr_aws_config *config, const char *url, hr_error *err);
void hr_s3_request_free(hr_s3_request *request);
