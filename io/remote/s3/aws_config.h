/* What AWS's variables and its two shared files say. Nothing else is asked, and nothing is run. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/error.h"

#include <limits.h>

/* All empty for unsigned requests. */
typedef struct hr_aws_keys {
    char id[256], secret[256], token[8192];
} hr_aws_keys;

typedef enum hr_s3_addressing {
    HR_S3_AUTO, /* the bucket is in the host for AWS, and in the path for other endpoints */
    HR_S3_PATH,
    HR_S3_VIRTUAL /* in the host, if its name can be */
} hr_s3_addressing;

typedef struct hr_aws_config {
    hr_aws_keys keys;
    bool keys_from_variables;
    char process[4096];            /* the command that gives the keys, or empty */
    char working_folder[PATH_MAX]; /* where that runs */
    const char *lacking; /* a source of keys that is set up, but cannot be asked; or NULL */
    hr_s3_addressing addressing;
    char region[64];
    char endpoint[1024]; /* empty for AWS itself; no slash at its end */
    char profile[256], credentials_file[PATH_MAX], config_file[PATH_MAX];
} hr_aws_config;

/* `config` is zeroed. Messages hold no value that was read, but a profile's name. */
hr_status hr_aws_config_load(hr_aws_config *config, hr_error *err);
/* Reads the files again, since tools renew temporary keys there. True if the keys have changed. */
bool hr_aws_config_renew(hr_aws_config *config);
bool hr_is_aws_region(const char *text);
/* Copies into zeroed room. False unless the value fits, and is plain enough to go into a header. */
bool hr_aws_value_copy(char *into, size_t room, hr_bytes value);
