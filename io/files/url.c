#include "io/files/url.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>

#define DIGITS "0123456789"
#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS

bool hr_is_url(const char *text)
{
    const char *at = text;
    while ((*at >= 'a' && *at <= 'z') || (*at >= 'A' && *at <= 'Z') || (*at >= '0' && *at <= '9'))
        at++;
    return at > text && strncmp(at, "://", 3) == 0;
}

bool hr_is_s3(const char *url)
{
    return strncasecmp(url, "s3://", 5) == 0;
}

bool hr_is_hub(const char *url)
{
    return strncasecmp(url, "hf://", 5) == 0;
}

static hr_bytes take(const char **at, size_t size)
{
    *at += size;
    return (hr_bytes){(const uint8_t *)*at - size, size};
}

hr_url hr_url_split(const char *url)
{
    bool has_query = !hr_is_s3(url) && !hr_is_hub(url);
    hr_url parts;
    parts.scheme = take(&url, strcspn(url, ":") + 3);
    const char *sign = memrchr(url, '@', strcspn(url, "/?#"));
    parts.user = take(&url, sign ? (size_t)(sign + 1 - url) : 0);
    parts.host = take(&url, strcspn(url, has_query ? "/?#" : "/"));
    parts.path = take(&url, strcspn(url, has_query ? "?#" : ""));
    parts.query = take(&url, strlen(url));
    return parts;
}

/* Anything but a port after a colon is the start of a password that has a slash in it. */
static bool has_valid_port(hr_bytes host)
{
    const char *text = (const char *)host.data, *bracket = memchr(text, ']', host.size);
    size_t from = bracket ? (size_t)(bracket - text) : 0;
    const char *colon = memchr(text + from, ':', host.size - from);
    return !colon || colon + 1 + strspn(colon + 1, DIGITS "{.,}") == text + host.size;
}

hr_status hr_url_check(const char *url, hr_error *err)
{
    hr_url parts = hr_url_split(url);
    bool s3 = hr_is_s3(url), hub = hr_is_hub(url);
    if (!s3 && !hub && strncasecmp(url, "http://", 7) != 0 && strncasecmp(url, "https://", 8) != 0)
        return hr_fail(err, HR_EINVAL,
                       "%.*s cannot be read: URLs start with http://, https://, hf:// or s3://, "
                       "which also reaches other stores through AWS_ENDPOINT_URL",
                       HR_SPELL(parts.scheme));
    if (parts.host.size + parts.path.size >= PATH_MAX - 32)
        return hr_fail(err, HR_EINVAL, "a URL is longer than %d bytes", PATH_MAX - 32);
    if (hub && strncmp(url + parts.scheme.size, "datasets/", 9) != 0)
        return hr_fail(err, HR_EINVAL, HR_HUB_URL_FORM);
    size_t bucket = strspn((const char *)parts.host.data, ALPHANUMERIC "-._{,}");
    if (s3 && (parts.user.size || !bucket || bucket != parts.host.size))
        return hr_fail(err, HR_EINVAL,
                       "an S3 URL must look like s3://BUCKET/KEY; credentials come from "
                       "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or ~/.aws/credentials");
    if (!parts.host.size || !has_valid_port(parts.host))
        return hr_fail(err, HR_EINVAL,
                       "a URL's host or port is malformed; a password must be percent-encoded");
    return HR_OK;
}

size_t hr_url_encode_into(char *at, hr_bytes text, const char *kept)
{
    const char *start = at;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte && (strchr(ALPHANUMERIC "-._~", byte) || strchr(kept, byte))) {
            *at++ = (char)byte;
        } else {
            *at++ = '%';
            *at++ = (DIGITS "ABCDEF")[byte >> 4];
            *at++ = (DIGITS "ABCDEF")[byte & 15];
        }
    }
    *at = '\0';
    return (size_t)(at - start);
}

bool hr_url_encode(hr_buf *into, hr_bytes text, const char *kept)
{
    char *at = hr_buf_room(into, 3 * text.size + 1);
    if (at) into->size += hr_url_encode_into(at, text, kept);
    return at != NULL;
}

size_t hr_url_decode(char *text)
{
    char *to = text;
    for (const char *from = text; *from; from++) {
        if (*from == '%' && isxdigit((uint8_t)from[1]) && isxdigit((uint8_t)from[2])) {
            *to++ = (char)strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
            from += 2;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
    return (size_t)(to - text);
}
