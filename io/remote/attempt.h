/* One try at a request, on one of libcurl's handles, and the decision whether to try again. */
#pragma once

#include "io/remote/curl.h"
#include "io/remote/hub/route.h"
#include "io/remote/reply.h"
#include "io/remote/s3/credentials.h"
#include "io/remote/s3/request.h"
#include "io/remote/trust.h"

#define HR_REMEMBERED_BUCKETS 16

/* What the attempts of one transport share. */
typedef struct hr_policy {
    int64_t attempts;
    int64_t patience; /* nanoseconds without a byte */
    hr_trust trust;
    hr_aws_config *aws;
    hr_credentials credentials;
    struct hr_bucket_region {
        uint64_t bucket;
        char region[64];
    } regions[HR_REMEMBERED_BUCKETS];
    size_t region_count;
    bool answered; /* some server has */
    hr_s3_request scratch;
    hr_hub_traffic hub;
} hr_policy;

/* Reads the environment. `wake_event` is for the credentials. */
hr_status hr_policy_init(hr_policy *policy, hr_aws_config *aws, int wake_event, hr_error *err);
/* Accepts a zeroed one. */
void hr_policy_free(hr_policy *policy);

/* Zeroed is unused. */
typedef struct hr_attempt {
    CURL *handle; /* its CURLINFO_PRIVATE is the attempt */
    struct curl_slist *headers;
    hr_reply reply;
    size_t had;       /* of the body, at the start */
    int64_t heard_at; /* when the last byte came */
    int64_t renewals;
    bool had_folders; /* of certificates */
    char region[64];
    hr_hub_hop hop;
} hr_attempt;

/* Readies the handle. False when out of memory. */
bool hr_attempt_begin(hr_attempt *attempt, hr_policy *policy, hr_request *request);
/* True if the request is to be tried again when it is `due`. Otherwise it has its result. */
bool hr_attempt_end(hr_attempt *attempt, hr_policy *policy, CURLcode code);
void hr_attempt_free(hr_attempt *attempt);
