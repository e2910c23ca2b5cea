#include "io/text/json_stream.h"

#include "core/options/options.h"

#include <inttypes.h>
#include <stdio.h>

#define READ_BYTES ((size_t)256 << 10)
/* The tape fails at the start of a word or an escape that is cut off, which is no longer. */
#define LONGEST_WORD 16

static hr_bytes rest_of(const hr_json_stream *json)
{
    return (hr_bytes){json->window.data + json->at, json->window.size - json->at};
}

static int64_t byte_number(const hr_json_stream *json)
{
    return json->offset + (int64_t)json->at + 1;
}

/* At least doubles what is unread, so that a long value is tried only a few times. */
static hr_status read_more(hr_json_stream *json, hr_error *err)
{
    size_t left = json->window.size - json->at;
    if (left) memmove(json->window.data, json->window.data + json->at, left);
    json->offset += (int64_t)json->at;
    json->window.size = left;
    json->at = 0;
    hr_status rc = hr_stream_append(json->stream, HR_MAX(left, READ_BYTES), &json->window, err);
    json->ended = rc == HR_END;
    return json->ended ? HR_OK : rc;
}

/* Moves to the next byte that is no white space. It is -1 at the end. */
static hr_status peek(hr_json_stream *json, int *byte, hr_error *err)
{
    for (;;) {
        while (json->at < json->window.size && hr_is_space(json->window.data[json->at])) json->at++;
        *byte = json->at < json->window.size ? json->window.data[json->at] : -1;
        if (*byte >= 0 || json->ended) return HR_OK;
        hr_status rc = read_more(json, err);
        if (rc) return rc;
    }
}

static hr_status cut_short(const hr_json_stream *json, hr_error *err)
{
    return hr_fail(err, HR_EDATA, "the JSON is cut short: it ends after %" PRId64 " bytes",
                   json->offset + (int64_t)json->window.size);
}

static hr_status expected(const hr_json_stream *json, const char *what, hr_error *err)
{
    hr_bytes rest = rest_of(json);
    if (!rest.size) return cut_short(json, err);
    return hr_fail(err, HR_EDATA, "byte %" PRId64 ": expected %s, not %s", byte_number(json), what,
                   hr_quote(rest.data, HR_MIN(rest.size, 24)).text);
}

hr_status hr_json_stream_enter(hr_json_stream *json, char bracket, bool *entered, hr_error *err)
{
    int byte;
    hr_status rc = peek(json, &byte, err);
    json->is_first = *entered = !rc && byte == bracket;
    json->at += *entered;
    return rc;
}

hr_status hr_json_stream_next(hr_json_stream *json, char bracket, hr_error *err)
{
    int byte;
    hr_status rc = peek(json, &byte, err);
    if (rc) return rc;
    bool is_first = json->is_first;
    json->is_first = false;
    if (is_first && byte != bracket) return HR_OK;
    if (byte != bracket && byte != ',')
        return expected(json, bracket == '}' ? "',' or '}'" : "',' or ']'", err);
    json->at++;
    return byte == bracket ? HR_END : HR_OK;
}

hr_status hr_json_stream_key(hr_json_stream *json, const char *choices, int *choice, hr_error *err)
{
    int byte;
    const hr_json_token *key;
    hr_status rc = peek(json, &byte, err);
    if (rc) return rc;
    if (byte != '"') return expected(json, "a key in double quotes", err);
    rc = hr_json_stream_value(json, &key, err);
    if (rc) return rc;
    char text[64];
    snprintf(text, sizeof text, "%.*s", (int)key->text.size, (const char *)key->text.data);
    *choice = hr_choice_index(choices, text);
    rc = peek(json, &byte, err);
    if (rc) return rc;
    if (byte != ':') return expected(json, "':'", err);
    json->at++;
    return HR_OK;
}

hr_status hr_json_stream_value(hr_json_stream *json, const hr_json_token **value, hr_error *err)
{
    int byte;
    hr_status rc = peek(json, &byte, err);
    while (!rc) {
        hr_bytes rest = rest_of(json);
        rest.size = HR_MIN(rest.size, HR_JSON_MAX_VALUE_BYTES + 2 * LONGEST_WORD);
        size_t used;
        rc = hr_json_read_first(&json->tape, rest, value, &used, err);
        if (rc && rc != HR_EDATA) break;
        if (used > HR_JSON_MAX_VALUE_BYTES)
            return hr_fail(err, HR_EDATA,
                           "the value at byte %" PRId64 " is longer than the limit of %d MiB",
                           byte_number(json), HR_JSON_MAX_VALUE_BYTES >> 20);
        if (!json->ended && rest.size - used < LONGEST_WORD) {
            rc = read_more(json, err);
            continue;
        }
        if (rc && used == rest.size) return cut_short(json, err);
        if (rc) hr_error_prefix(err, "in the value at byte %" PRId64, byte_number(json));
        json->at += used;
        break;
    }
    return rc;
}

hr_status hr_json_stream_finish(hr_json_stream *json, hr_error *err)
{
    int byte;
    hr_status rc = peek(json, &byte, err);
    return rc || byte < 0 ? rc : expected(json, "the end of the file", err);
}

void hr_json_stream_close(hr_json_stream *json)
{
    hr_stream_close(json->stream);
    hr_buf_free(&json->window);
    hr_json_tape_free(&json->tape);
}
