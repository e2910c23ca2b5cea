#include "io/remote/s3/request.h"

#include "core/base/span.h"
#include "io/files/url.h"

#include <stdio.h>

#define EMPTY_BODY_HASH "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
#define LABEL "abcdefghijklmnopqrstuvwxyz0123456789-"

typedef struct hex {
    char text[2 * sizeof(hr_digest) + 1];
} hex;

static hex to_hex(hr_digest digest)
{
    hex result = {0};
    for (size_t i = 0; i < 2 * sizeof digest.bytes; i++)
        result.text[i] = "0123456789abcdef"[digest.bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return result;
}

static bool is_address(hr_bytes host)
{
    return host.data[0] == '[' || strspn((const char *)host.data, "0123456789.:") >= host.size;
}

/* A certificate does not cover a bucket with dots in the host. */
static bool goes_in_host(const hr_aws_config *config, hr_bytes bucket)
{
    const char *name = (const char *)bucket.data;
    bool secure = strncmp(config->endpoint, "http:", 5) != 0;
    if (config->addressing == HR_S3_PATH || strspn(name, secure ? LABEL : LABEL ".") != bucket.size)
        return false;
    if (!config->endpoint[0]) return true;
    bool is_label = bucket.size >= 3 && bucket.size <= 63 && !strchr("-.", name[0]) &&
                    !strchr("-.", name[bucket.size - 1]);
    return config->addressing == HR_S3_VIRTUAL && is_label &&
           !is_address(hr_url_split(config->endpoint).host);
}

static bool locate(hr_buf *into, const hr_aws_config *config, const char *region, hr_url url)
{
    bool in_host = goes_in_host(config, url.host), given = config->endpoint[0];
    hr_bytes scheme = given ? hr_url_split(config->endpoint).scheme : hr_text_bytes("https://");
    bool ok = hr_buf_printf(into, "%.*s", HR_SPELL(scheme));
    if (in_host) ok = ok && hr_buf_printf(into, "%.*s.", HR_SPELL(url.host));
    if (given)
        ok = ok && hr_buf_printf(into, "%s", config->endpoint + scheme.size);
    else
        ok = ok && hr_buf_printf(into, "s3.%s.amazonaws.com%s", region,
                                 strncmp(region, "cn-", 3) == 0 ? ".cn" : "");
    if (!in_host) ok = ok && hr_buf_printf(into, "/%.*s", HR_SPELL(url.host));
    if (in_host && !url.path.size) url.path = hr_text_bytes("/");
    return ok && hr_url_encode(into, url.path, "/");
}

static hr_digest sign(hr_s3_request *request, const char *secret, const char *scope,
                      const char *text)
{
    char origin[sizeof request->key_origin];
    snprintf(origin, sizeof origin, "AWS4%s %s", secret, scope);
    hr_bytes key = {request->key.bytes, sizeof request->key.bytes};
    if (strcmp(origin, request->key_origin) != 0) {
        memcpy(request->key_origin, origin, strlen(origin) + 1);
        hr_bytes last = {(const uint8_t *)origin, 4 + strlen(secret)};
        for (size_t length; *scope; scope += length + (scope[length] == '/'), last = key) {
            length = strcspn(scope, "/");
            request->key = hr_hmac_sha256(last, (hr_bytes){(const uint8_t *)scope, length});
        }
    }
    return hr_hmac_sha256(key, hr_text_bytes(text));
}

/* The headers are written in the form and order in which they are signed. */
static bool authorise(hr_s3_request *request, const hr_aws_keys *keys, const char *region,
                      const char *method, const char *query, time_t now)
{
    hr_url parts = hr_url_split((const char *)request->url.data);
    hr_buf *headers = &request->headers, canonical = {0};
    char moment[32], scope[128], text[256];
    strftime(moment, sizeof moment, "%Y%m%dT%H%M%SZ", gmtime_r(&now, &(struct tm){0}));
    snprintf(scope, sizeof scope, "%.8s/%s/s3/aws4_request", moment, region);
    const char *names = keys->token[0] ? "host;x-amz-content-sha256;x-amz-date;x-amz-security-token"
                                       : "host;x-amz-content-sha256;x-amz-date";
    if (!hr_buf_printf(headers, "host:%.*s\nx-amz-content-sha256:%s\nx-amz-date:%s\n",
                       HR_SPELL(parts.host), EMPTY_BODY_HASH, moment) ||
        (keys->token[0] && !hr_buf_printf(headers, "x-amz-security-token:%s\n", keys->token)) ||
        !hr_buf_printf(&canonical, "%s\n%.*s\n%s\n%.*s\n%s\n%s", method, HR_SPELL(parts.path),
                       query, HR_SPELL(*headers), names, EMPTY_BODY_HASH))
        return false;
    snprintf(text, sizeof text, "AWS4-HMAC-SHA256\n%s\n%s\n%s", moment, scope,
             to_hex(hr_sha256((hr_bytes){canonical.data, canonical.size})).text);
    hr_buf_free(&canonical);
    return hr_buf_printf(
        headers,
        "Authorization: AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s\n",
        keys->id, scope, names, to_hex(sign(request, keys->secret, scope, text)).text);
}

static bool make(hr_s3_request *request, const hr_aws_config *config, const char *region,
                 const char *method, hr_url url, const char *query, time_t now)
{
    request->url.size = request->headers.size = 0;
    return locate(&request->url, config, region, url) &&
           (!config->keys.id[0] || authorise(request, &config->keys, region, method, query, now)) &&
           (!*query || hr_buf_printf(&request->url, "?%s", query));
}

bool hr_s3_request_make(hr_s3_request *request, const hr_aws_config *config, const char *region,
                        const char *url, const char *query, time_t now)
{
    return make(request, config, region, "GET", hr_url_split(url), query, now);
}

bool hr_s3_head_bucket(hr_s3_request *request, const hr_aws_config *config, const char *region,
                       const char *url, time_t now)
{
    hr_url bucket = hr_url_split(url);
    bucket.path.size = 0;
    return make(request, config, region, "HEAD", bucket, "", now);
}

hr_status hr_s3_check_bucket(const hr_aws_config *config, const char *url, hr_error *err)
{
    hr_bytes bucket = hr_url_split(url).host;
    bool directory = bucket.size > 6 && memcmp(bucket.data + bucket.size - 6, "--x-s3", 6) == 0;
    if (!directory || (config->endpoint[0] && !strstr(config->endpoint, ".amazonaws.com")))
        return HR_OK;
    return hr_fail(err, HR_EINVAL,
                   "s3://%.*s is a directory bucket of S3 Express, which cannot be read; copy the "
                   "objects to a general purpose bucket, or to local files",
                   HR_SPELL(bucket));
}

void hr_s3_request_free(hr_s3_request *request)
{
    hr_buf_free(&request->url);
    hr_buf_free(&request->headers);
}
