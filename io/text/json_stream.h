/* A JSON file that is too large to hold. The caller walks its outer objects and arrays, and gets
 * what they contain as tapes, one at a time. Messages give the byte and the cause. */
#pragma once

#include "io/streams/stream.h"
#include "io/text/json_tape.h"

/* Of one value that is read as a tape. */
#define HR_JSON_MAX_VALUE_BYTES (16 << 20)

/* Start with `{.stream = stream}`, which gives UTF-8. */
typedef struct hr_json_stream {
    hr_stream *stream;
    hr_buf window;
    size_t at;      /* in the window */
    int64_t offset; /* of the window */
    bool ended;     /* all that is left lies in the window */
    bool is_first;  /* the last thing read was an opening bracket */
    hr_json_tape tape;
} hr_json_stream;

/* Takes the opening `bracket` if it comes next, and says whether it did. */
hr_status hr_json_stream_enter(hr_json_stream *json, char bracket, bool *entered, hr_error *err);
/* Moves to the next element or member. HR_END once it has taken the closing `bracket`. */
hr_status hr_json_stream_next(hr_json_stream *json, char bracket, hr_error *err);
/* Takes a member's key and its colon. `*choice` is the key's place in "a|b|c", or -1. */
hr_status hr_json_stream_key(hr_json_stream *json, const char *choices, int *choice, hr_error *err);
/* The value is valid until the next call. */
hr_status hr_json_stream_value(hr_json_stream *json, const hr_json_token **value, hr_error *err);
/* Fails unless only white space is left. */
hr_status hr_json_stream_finish(hr_json_stream *json, hr_error *err);
/* Closes the stream too. */
void hr_json_stream_close(hr_json_stream *json);
