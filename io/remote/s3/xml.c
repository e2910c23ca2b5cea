#include "io/remote/s3/xml.h"

#include "io/files/url.h"
#include "io/text/utf8.h"

#include <stdio.h>
#include <stdlib.h>

bool hr_xml_find(hr_bytes *rest, const char *name, hr_bytes *content)
{
    char open[64], close[64];
    size_t length = (size_t)snprintf(open, sizeof open, "<%s>", name);
    snprintf(close, sizeof close, "</%s>", name);
    const uint8_t *start = rest->size ? memmem(rest->data, rest->size, open, length) : NULL;
    if (!start) return false;
    start += length;
    const uint8_t *limit = rest->data + rest->size;
    const uint8_t *end = memmem(start, (size_t)(limit - start), close, length + 1);
    if (!end) return false;
    *content = (hr_bytes){start, (size_t)(end - start)};
    end += length + 1;
    *rest = (hr_bytes){end, (size_t)(limit - end)};
    return true;
}

/* Decodes the entity or the byte at `in`, and returns how much it took. None grows. */
static size_t decode_entity(const char *in, char **out)
{
    static const char *const names[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&apos;"};
    for (size_t i = 0; *in == '&' && i < HR_COUNT(names); i++) {
        if (strncmp(in, names[i], strlen(names[i])) != 0) continue;
        *(*out)++ = "&<>\"'"[i];
        return strlen(names[i]);
    }
    if (in[0] == '&' && in[1] == '#') {
        char *end;
        unsigned long code = in[2] == 'x' ? strtoul(in + 3, &end, 16) : strtoul(in + 2, &end, 10);
        if (*end == ';' && code && code <= 0x10FFFF) {
            *out = (char *)hr_utf8_put((uint8_t *)*out, (uint32_t)code);
            return (size_t)(end + 1 - in);
        }
    }
    *(*out)++ = *in;
    return 1;
}

/* As in a form, where a plus is a space. */
static void decode_url(char *text)
{
    for (char *at = strchr(text, '+'); at; at = strchr(at, '+')) *at = ' ';
    hr_url_decode(text);
}

bool hr_xml_text(hr_bytes content, bool url_encoded, hr_buf *into)
{
    into->size = 0;
    if (!hr_buf_append(into, content.data, content.size) || !hr_buf_append(into, "", 1))
        return false;
    char *text = (char *)into->data, *out = text;
    for (const char *in = text; *in;) in += decode_entity(in, &out);
    *out = '\0';
    if (url_encoded) decode_url(text);
    into->size = strlen(text);
    return true;
}
