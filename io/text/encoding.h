/* Turning a file's bytes into UTF-8. The byte-order mark names the encoding, and iconv converts. */
#pragma once

#include "io/streams/stream.h"

typedef struct hr_encoding {
    const char *name;       /* for messages */
    const char *iconv_name; /* NULL for UTF-8, which is passed on as it is */
    size_t mark_size;       /* of the byte-order mark that the text starts with */
    size_t unit_size;       /* so many bytes become one U+FFFD where they are no character */
} hr_encoding;

/* By a file's first bytes. */
hr_encoding hr_encoding_of(hr_bytes head);

/* Wraps a stream of text in one of UTF-8 with no byte-order mark. A failure leaves `*stream` as it
 * was. */
hr_status hr_stream_as_utf8(hr_stream **stream, hr_error *err);

/* The start of a file as that stream would give it, for telling its format: in `head` itself, or
 * in `room` as far as that goes. Empty if it cannot be converted. */
hr_bytes hr_head_as_utf8(hr_bytes head, uint8_t *room, size_t room_size);
