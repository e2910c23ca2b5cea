/* Turning a file's bytes into UTF-8, with iconv. A byte-order mark names the encoding, and without
 * one `given` does: the reader's option `encoding`, or NULL. */
#pragma once

#include "io/streams/stream.h"

/* Follows "is not UTF-8; " in a message. */
#define HR_ENCODING_ADVICE "name its encoding with the option encoding, such as encoding=cp1252"

typedef struct hr_encoding {
    const char *name;       /* for messages */
    const char *iconv_name; /* NULL for UTF-8, which is passed on as it is */
    size_t mark_size;       /* of the byte-order mark that the text starts with */
    /* So many bytes become one U+FFFD where they are no character. With 0 they are bad content. */
    size_t unit_size;
} hr_encoding;

/* HR_EINVAL unless iconv knows the name. */
hr_status hr_encoding_check(const char *given, hr_error *err);

/* Whether it is given, and leaves bytes as they are. */
bool hr_names_utf8(const char *given);

/* By a file's first bytes. */
hr_encoding hr_encoding_for(hr_bytes head, const char *given);

/* Wraps a stream of text in one of UTF-8 with no byte-order mark. A failure leaves `*stream` as it
 * was. */
hr_status hr_stream_decode(hr_stream **stream, const char *given, hr_error *err);

/* The text of the first 4 KiB of such a stream, of which nothing has been read. It still gives
 * them, and any failure. */
hr_bytes hr_stream_peek(hr_stream *decoded);

/* Appends the text of a small file, such as a vocabulary, by its mark or else as UTF-8. More than
 * `limit` bytes is HR_EDATA. */
hr_status hr_read_whole_text(const hr_filesystem *filesystem, const char *path, int64_t limit,
                             hr_buf *text, hr_error *err);
/* The same for a file of the source, which is in the encoding `given` if it has no mark. */
hr_status hr_read_whole_text_in(const hr_filesystem *filesystem, const char *path,
                                const char *given, int64_t limit, hr_buf *text, hr_error *err);

/* The start of a file as that stream would give it, for telling its format: in `head` itself, or
 * in `room` as far as that goes. Empty if it cannot be converted. */
hr_bytes hr_head_decode(hr_bytes head, const char *given, uint8_t *room, size_t room_size);

/* A short text such as a name, from an encoding of iconv's, in `room`. Empty unless all of it can
 * be converted, and fits. */
hr_bytes hr_text_decode(hr_bytes raw, const char *encoding, uint8_t *room, size_t room_size);

/* Adds a note if no encoding is given and a file's text, or its start, is not UTF-8. */
hr_status hr_note_unless_utf8(const char *path, hr_bytes text, const char *given, hr_buf *notes,
                              hr_error *err);
