#include "io/remote/attempt.h"

#include "core/base/clock.h"
#include "core/base/number.h"
#include "core/base/span.h"
#include "core/random/rng.h"
#include "io/files/url.h"
#include "io/remote/s3/refusal.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define SECOND ((int64_t)1000000000)
#define FIRST_PAUSE (SECOND / 20)
#define LONGEST_PAUSE (20 * SECOND)
/* While no server has answered yet, a failure to connect is more likely a mistake than an outage.
 */
#define ATTEMPTS_AT_FIRST_CONTACT 3
/* A link of the Hub's may expire before its first use, but not time and again. */
#define MOST_REJECTED_LINKS 4
#define RECEIVE_BYTES (128L << 10)

static hr_status read_number(const char *name, double least, double most, double *value,
                             hr_error *err)
{
    const char *text = getenv(name);
    if (!text || !*text) return HR_OK;
    if (hr_parse_double(text, strlen(text), value) && *value >= least && *value <= most)
        return HR_OK;
    return hr_fail(err, HR_EINVAL, "%s must be a number from %s to %.0f", name,
                   least < 1 ? "0.01" : "1", most);
}

hr_status hr_policy_init(hr_policy *policy, hr_aws_config *aws, int wake_event, hr_error *err)
{
    hr_trust_init(&policy->trust);
    double attempts = 12, seconds = 20;
    hr_status rc = read_number("HEADRACE_REMOTE_ATTEMPTS", 1, 1e6, &attempts, err);
    if (!rc) rc = read_number("HEADRACE_REMOTE_TIMEOUT", 0.01, 1e6, &seconds, err);
    if (rc) return rc;
    policy->attempts = (int64_t)attempts;
    policy->patience = (int64_t)(seconds * 1e9);
    policy->aws = aws;
    policy->credentials.config = aws;
    policy->credentials.patience = 3 * policy->patience;
    policy->credentials.wake_event = wake_event;
    return HR_OK;
}

void hr_policy_free(hr_policy *policy)
{
    hr_credentials_stop(&policy->credentials);
    hr_s3_request_free(&policy->scratch);
    hr_hub_traffic_free(&policy->hub);
}

static uint64_t bucket_key(const char *address)
{
    return hr_revision_tag(hr_url_split(address).host);
}

/* The newest entry counts. */
static const char *region_of(const hr_policy *policy, const char *address)
{
    size_t count = policy->region_count, oldest = count - HR_MIN(count, HR_REMEMBERED_BUCKETS);
    while (count-- > oldest) {
        const struct hr_bucket_region *entry = &policy->regions[count % HR_REMEMBERED_BUCKETS];
        if (entry->bucket == bucket_key(address)) return entry->region;
    }
    return policy->aws->region;
}

static void remember_region(hr_policy *policy, const char *address, const char *region)
{
    if (!hr_is_aws_region(region) || strcmp(region, region_of(policy, address)) == 0) return;
    struct hr_bucket_region *entry =
        &policy->regions[policy->region_count++ % HR_REMEMBERED_BUCKETS];
    entry->bucket = bucket_key(address);
    snprintf(entry->region, sizeof entry->region, "%s", region);
}

/* ---- Asking ---- */

static size_t on_header(const char *line, size_t one, size_t size, void *data)
{
    hr_attempt *attempt = data;
    hr_bytes header = {(const uint8_t *)line, one * size};
    const hr_hub_route *route = attempt->reply.request->route;
    hr_reply_add_header(&attempt->reply, header);
    if (route) hr_hub_hop_add_header(&attempt->hop, route, header);
    return size;
}

static size_t on_body(const char *bytes, size_t one, size_t size, void *data)
{
    hr_attempt *attempt = data;
    attempt->heard_at = hr_now();
    bool wanted =
        hr_reply_add_body(&attempt->reply, (hr_bytes){(const uint8_t *)bytes, one * size});
    return wanted ? size : 0;
}

#define SET(option, value) \
    (hr_curl.easy_setopt(attempt->handle, CURLOPT_##option, value) == CURLE_OK)

/* HTTP/1.1, because many connections carry more than one that is multiplexed. */
static bool make_handle(hr_attempt *attempt)
{
    attempt->handle = hr_curl.easy_init();
    if (attempt->handle && SET(PRIVATE, attempt) && SET(NOSIGNAL, 1L) &&
        SET(HEADERFUNCTION, on_header) && SET(HEADERDATA, attempt) && SET(WRITEFUNCTION, on_body) &&
        SET(WRITEDATA, attempt) && SET(BUFFERSIZE, RECEIVE_BYTES) &&
        SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) && SET(USERAGENT, "headrace/" HR_VERSION) &&
        SET(PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS)) && SET(MAXREDIRS, 8L))
        return true;
    hr_attempt_free(attempt);
    return false;
}

static bool add_headers(hr_attempt *attempt, hr_buf *lines)
{
    for (size_t at = 0, end; at < lines->size; at = end + 1) {
        end = at + strcspn((char *)lines->data + at, "\n");
        lines->data[end] = '\0';
        struct curl_slist *longer =
            hr_curl.slist_append(attempt->headers, (char *)lines->data + at);
        if (!longer) return false;
        attempt->headers = longer;
    }
    return true;
}

static bool aim_at_web(hr_s3_request *scratch, const char *url)
{
    scratch->url.size = 0;
    return hr_url_encode(&scratch->url, hr_text_bytes(url), "%:/?#[]@!$&'()*+,;=");
}

static bool aim_along_route(hr_attempt *attempt, hr_s3_request *scratch, const hr_hub_route *route)
{
    if (!aim_at_web(scratch, hr_hub_hop_begin(&attempt->hop, route))) return false;
    if (!attempt->hop.at_hub || !*route->hub->token) return true;
    scratch->headers.size = 0;
    return hr_buf_printf(&scratch->headers, "Authorization: Bearer %s\n", route->hub->token) &&
           add_headers(attempt, &scratch->headers);
}

static bool aim(hr_attempt *attempt, hr_policy *policy, const hr_request *request)
{
    hr_s3_request *scratch = &policy->scratch;
    if (request->route) return aim_along_route(attempt, scratch, request->route);
    if (!hr_is_s3(request->address)) return aim_at_web(scratch, request->address);
    snprintf(attempt->region, sizeof attempt->region, "%s", region_of(policy, request->address));
    if (request->region_search == HR_REGION_ASKING)
        return hr_s3_head_bucket(scratch, policy->aws, attempt->region, request->address,
                                 time(NULL)) &&
               add_headers(attempt, &scratch->headers);
    return hr_s3_request_make(scratch, policy->aws, attempt->region, request->address,
                              request->query ? request->query : "", time(NULL)) &&
           add_headers(attempt, &scratch->headers);
}

bool hr_attempt_begin(hr_attempt *attempt, hr_policy *policy, hr_request *request)
{
    if (!attempt->handle && !make_handle(attempt)) return false;
    if (request->query) request->body.size = 0;
    request->error.status = HR_OK;
    hr_curl.slist_free_all(attempt->headers);
    *attempt = (hr_attempt){.handle = attempt->handle,
                            .reply.request = request,
                            .had = request->body.size,
                            .heard_at = hr_now(),
                            .renewals = policy->credentials.renewals,
                            .had_folders = policy->trust.needs_folders,
                            .hop = attempt->hop};
    char range[48];
    snprintf(range, sizeof range, "%" PRId64 "-%" PRId64, request->begin + (int64_t)attempt->had,
             request->end - 1);
    /* A signed request is never redirected, and none leaves TLS. */
    long s3 = hr_is_s3(request->address), plain = strncasecmp(request->address, "http:", 5) == 0;
    bool head = request->region_search == HR_REGION_ASKING;
    return aim(attempt, policy, request) && hr_trust_apply(&policy->trust, attempt->handle) &&
           SET(URL, policy->scratch.url.data) && (head ? SET(NOBODY, 1L) : SET(HTTPGET, 1L)) &&
           SET(HTTPHEADER, attempt->headers) && SET(RANGE, request->query || head ? NULL : range) &&
           SET(PATH_AS_IS, s3) && SET(FOLLOWLOCATION, (long)(!s3 && !request->route)) &&
           SET(REDIR_PROTOCOLS, (long)(CURLPROTO_HTTPS | (plain ? CURLPROTO_HTTP : 0)));
}

void hr_attempt_free(hr_attempt *attempt)
{
    hr_curl.easy_cleanup(attempt->handle);
    hr_curl.slist_free_all(attempt->headers);
    hr_buf_free(&attempt->hop.location);
    *attempt = (hr_attempt){0};
}

/* ---- Judging ---- */

static bool may_pass(CURLcode code)
{
    switch (code) {
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR: return true;
    default: return false;
    }
}

/* libcurl's longer messages may quote the URL, so they are not used. */
static hr_verdict judge(hr_attempt *attempt, const hr_policy *policy, CURLcode code)
{
    hr_reply *reply = &attempt->reply;
    hr_error *err = &reply->request->error;
    bool complete =
        reply->judged && !reply->counting && (int64_t)reply->request->body.size == reply->expected;
    if (code == CURLE_WRITE_ERROR || complete) return hr_reply_finish(reply);
    /* A connection that closes among the headers looks like the end of an empty reply. */
    if (code == CURLE_OK && !reply->head.ended) code = CURLE_GOT_NOTHING;
    if (code == CURLE_OK) return hr_reply_finish(reply);
    if (code == CURLE_OUT_OF_MEMORY)
        (void)hr_no_memory(err);
    else if (code == CURLE_OPERATION_TIMEDOUT)
        hr_error_set(err, HR_EIO, "nothing came for %" PRId64 " ms (HEADRACE_REMOTE_TIMEOUT)",
                     policy->patience / 1000000);
    else
        hr_error_set(err, HR_EIO, "cannot fetch: %s", hr_curl.easy_strerror(code));
    return may_pass(code) ? HR_REPLY_RETRY : HR_REPLY_FINAL;
}

static bool mend_region(const hr_attempt *attempt, hr_policy *policy, hr_s3_refusal refusal)
{
    hr_request *request = attempt->reply.request;
    remember_region(policy, request->address, attempt->reply.head.region);
    if (strcmp(region_of(policy, request->address), attempt->region) != 0) return true;
    if (!hr_s3_blames_region(refusal) || request->region_search != HR_REGION_UNASKED) return false;
    request->region_search = HR_REGION_ASKING;
    return true;
}

/* HR_REPLY_DENIED if S3 would be asked differently now, and HR_REPLY_RETRY if it may be later. */
static hr_verdict mend(const hr_attempt *attempt, hr_policy *policy)
{
    hr_request *request = attempt->reply.request;
    hr_credentials *credentials = &policy->credentials;
    hr_s3_refusal refusal = {attempt->reply.head.status, attempt->reply.code,
                             !request->query && !request->listed && request->revision.size < 0};
    hr_s3_advise(refusal, credentials, &request->error);
    if (mend_region(attempt, policy, refusal)) return HR_REPLY_DENIED;
    if (attempt->renewals == credentials->renewals)
        credentials->renewals += hr_aws_config_renew(policy->aws);
    if (attempt->renewals != credentials->renewals) return HR_REPLY_DENIED;
    /* A process that works is run once for a request, and one that fails is tried again. */
    bool failing = credentials->failure.status;
    if (!hr_s3_blames_old_keys(refusal) || (request->renewed && !failing) ||
        !hr_credentials_discard(credentials))
        return HR_REPLY_FINAL;
    request->renewed = true;
    return failing ? HR_REPLY_RETRY : HR_REPLY_DENIED;
}

/* Whether the attempt has only shown how to make the next one. */
static bool has_learnt(const hr_attempt *attempt, hr_policy *policy, CURLcode code)
{
    hr_request *request = attempt->reply.request;
    if (hr_is_trust_failure(code) && !attempt->had_folders) {
        policy->trust.needs_folders = true;
        return true;
    }
    if (request->region_search != HR_REGION_ASKING) return false;
    request->region_search = HR_REGION_ASKED;
    remember_region(policy, request->address, attempt->reply.head.region);
    return true;
}

/* HR_HUB_ORDINARY also for a request that is not the Hub's. Never HR_HUB_REJECTED. */
static hr_hub_outcome end_hop(hr_attempt *attempt, hr_policy *policy)
{
    hr_request *request = attempt->reply.request;
    if (!request->route) return HR_HUB_ORDINARY;
    int status = attempt->reply.head.ended ? attempt->reply.head.status : 0;
    hr_hub_outcome outcome = hr_hub_hop_end(&attempt->hop, request->route, &policy->hub, status,
                                            hr_now(), &request->error);
    policy->answered |= status != 0;
    /* A file that is listed must not pass for a missing one, which a reader may skip. */
    if (outcome == HR_HUB_FAILED && request->error.status == HR_ENOTFOUND && !request->query &&
        request->revision.size >= 0)
        hr_error_set(&request->error, HR_EIO, "the Hub no longer has it (HTTP %d)", status);
    if (outcome != HR_HUB_REJECTED) return outcome;
    return ++request->rejected_links < MOST_REJECTED_LINKS ? HR_HUB_MOVED : HR_HUB_FAILED;
}

/* It doubles, and is drawn from its upper half so that ranks do not come back together. */
static int64_t pause_after(int failures, int64_t asked_seconds)
{
    int64_t pause = HR_MIN(FIRST_PAUSE << HR_MIN(failures - 1, 20), LONGEST_PAUSE);
    pause -= (int64_t)(hr_key((uint64_t)hr_now(), 0) % (uint64_t)(pause / 2));
    return HR_MAX(pause, HR_MIN(HR_MAX(asked_seconds, 0), LONGEST_PAUSE / SECOND) * SECOND);
}

bool hr_attempt_end(hr_attempt *attempt, hr_policy *policy, CURLcode code)
{
    hr_request *request = attempt->reply.request;
    request->due = hr_now();
    request->status = attempt->reply.head.status;
    if (has_learnt(attempt, policy, code)) return true;
    hr_hub_outcome outcome = end_hop(attempt, policy);
    if (outcome != HR_HUB_ORDINARY) return outcome == HR_HUB_MOVED;
    hr_verdict verdict = judge(attempt, policy, code);
    policy->answered |= attempt->reply.head.status != 0;
    if (verdict == HR_REPLY_DENIED)
        verdict = hr_is_s3(request->address) ? mend(attempt, policy) : HR_REPLY_FINAL;
    if (verdict == HR_REPLY_FINAL) return false;
    /* Nothing shows that these bytes are the right ones. */
    if (attempt->reply.counting) request->body.size = attempt->had;
    bool progress = !request->query && request->body.size > attempt->had;
    request->failures = progress ? 0 : request->failures + 1;
    int64_t most =
        policy->answered ? policy->attempts : HR_MIN(policy->attempts, ATTEMPTS_AT_FIRST_CONTACT);
    if (request->failures >= most) {
        if (most > 1) hr_error_append(&request->error, "; tried %" PRId64 " times", most);
        if (request->route && request->status == 429)
            hr_error_append(&request->error, "; that is the Hub's rate limit, which is higher with "
                                             "a token; `hf download` fills the local cache");
        return false;
    }
    if (!progress && verdict == HR_REPLY_RETRY)
        request->due += pause_after(request->failures, attempt->reply.head.retry_seconds);
    return true;
}
