#include "io/remote/s3/refusal.h"

#include <string.h>

#define EXPORT "aws configure export-credentials --format process"

static bool has_code(hr_s3_refusal refusal, const char *code)
{
    return strcmp(refusal.code, code) == 0;
}

bool hr_s3_blames_region(hr_s3_refusal refusal)
{
    return refusal.status == 301 || refusal.status == 302 || refusal.status == 307 ||
           has_code(refusal, "AuthorizationHeaderMalformed") ||
           has_code(refusal, "IllegalLocationConstraintException");
}

bool hr_s3_blames_old_keys(hr_s3_refusal refusal)
{
    return has_code(refusal, "ExpiredToken") || has_code(refusal, "TokenRefreshRequired") ||
           has_code(refusal, "InvalidToken") || has_code(refusal, "InvalidAccessKeyId");
}

/* The line goes into a profile of its own: in the same one the command might call itself, and some
 * of AWS's libraries refuse a profile with two kinds of credentials. */
static void advise_process(const hr_aws_config *config, hr_error *err)
{
    hr_error_append(err, "add a profile with the same region and endpoint and the line "
                         "`credential_process = env ");
    if (strcmp(config->profile, "default") == 0)
        hr_error_append(err, "-u AWS_PROFILE");
    else
        hr_error_append(err, "AWS_PROFILE=%s",
                        hr_quote(config->profile, strlen(config->profile)).text);
    hr_error_append(err, " " EXPORT "` to %s, and name it in AWS_PROFILE", config->config_file);
}

static void advise_on_keys(hr_s3_refusal refusal, const hr_aws_config *config, hr_error *err)
{
    if (config->lacking) {
        hr_error_append(err, "; the request was %s, as headrace does not get keys from %s; ",
                        config->keys.id[0] ? "signed with the profile's own keys" : "unsigned",
                        config->lacking);
        advise_process(config, err);
    } else if (!config->keys.id[0]) {
        hr_error_append(err, "; the request was unsigned, as neither AWS_ACCESS_KEY_ID nor the "
                             "profile in ~/.aws has keys. To use an instance's role, ");
        advise_process(config, err);
    } else if (config->keys_from_variables && has_code(refusal, "ExpiredToken")) {
        hr_error_append(err, "; keys in variables cannot be renewed, so unset them, ");
        advise_process(config, err);
    }
}

void hr_s3_advise(hr_s3_refusal refusal, const hr_credentials *credentials, hr_error *err)
{
    if (has_code(refusal, "PathStyleRequestNotAllowed")) {
        hr_error_append(err,
                        "; add the line `s3 =` to the profile in %s, and below it, indented, "
                        "`addressing_style = virtual`",
                        credentials->config->config_file);
        return;
    }
    if (hr_s3_blames_region(refusal)) {
        hr_error_append(err, "; set AWS_REGION to the bucket's region");
        return;
    }
    if (credentials->failure.status)
        hr_error_append(err, "; %s", credentials->failure.message);
    else
        advise_on_keys(refusal, credentials->config, err);
    if (refusal.of_new_key && has_code(refusal, "AccessDenied"))
        hr_error_append(err,
                        "; a missing key gets this answer too, unless s3:ListBucket is allowed");
}
