#include "io/text/encoding.h"

#include "core/base/fault.h"
#include "io/text/delimited.h"
#include "io/text/utf8.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <strings.h>

/* Frozen: hr_stream_peek() shows so much. */
#define RAW_BYTES 4096
/* Frozen: so many units at its start decide whether a file without a mark is read as UTF-16. */
#define UNMARKED_UNITS 64

/* Whether the text starts with two or more characters of Latin-1, a 16-bit unit each, and no
 * control characters but white space. `low` is the index of the low byte in a unit. */
static bool starts_in_wide_latin1(hr_bytes head, size_t low)
{
    size_t units = HR_MIN(head.size / 2, UNMARKED_UNITS);
    for (size_t i = 0; i < units; i++) {
        uint8_t character = head.data[2 * i + low], high_byte = head.data[2 * i + 1 - low];
        if (high_byte || (character < ' ' && (character < '\t' || character > '\r'))) return false;
    }
    return units >= 2;
}

static bool has_utf32_mark(hr_bytes head)
{
    return hr_starts_with(head, "\xFF\xFE\0\0", 4) || hr_starts_with(head, "\0\0\xFE\xFF", 4);
}

bool hr_names_utf8(const char *given)
{
    return given && (strcasecmp(given, "UTF-8") == 0 || strcasecmp(given, "UTF8") == 0);
}

hr_encoding hr_encoding_for(hr_bytes head, const char *given)
{
    hr_encoding utf8 = {"UTF-8", NULL, head.size - hr_utf8_without_mark(head).size, 1};
    if (given && has_utf32_mark(head))
        return (hr_encoding){"UTF-32", *head.data ? "UTF-32LE" : "UTF-32BE", 4, 0};
    if (hr_starts_with(head, "\xFF\xFE", 2)) return (hr_encoding){"UTF-16", "UTF-16LE", 2, 2};
    if (hr_starts_with(head, "\xFE\xFF", 2)) return (hr_encoding){"UTF-16", "UTF-16BE", 2, 2};
    if (given)
        return hr_names_utf8(given) || utf8.mark_size ? utf8 : (hr_encoding){given, given, 0, 0};
    if (starts_in_wide_latin1(head, 0)) return (hr_encoding){"UTF-16", "UTF-16LE", 0, 2};
    if (starts_in_wide_latin1(head, 1)) return (hr_encoding){"UTF-16", "UTF-16BE", 0, 2};
    return utf8;
}

hr_status hr_encoding_check(const char *given, hr_error *err)
{
    /* To iconv, no name means the locale's encoding. */
    iconv_t converter = iconv_open("UTF-8", *given && *given != '/' ? given : "none");
    if ((intptr_t)converter != -1) {
        iconv_close(converter);
        return HR_OK;
    }
    if (errno == ENOMEM) return hr_no_memory(err);
    return hr_fail(err, HR_EINVAL,
                   "encoding must be a name that `iconv -l` lists, such as cp1252, latin1 or "
                   "utf-8, not %s",
                   hr_quote(given, strlen(given)).text);
}

hr_status hr_note_unless_utf8(const char *path, hr_bytes text, const char *given, hr_buf *notes,
                              hr_error *err)
{
    size_t valid = given ? text.size : hr_utf8_valid_size(text);
    if (valid == text.size) return HR_OK;
    bool noted = hr_buf_printf(notes, "%s:%zu: the text is not UTF-8; " HR_ENCODING_ADVICE "\n",
                               path, hr_count_lines((hr_bytes){text.data, valid}, false) + 1);
    return noted ? HR_OK : hr_no_memory(err);
}

static hr_status open_converter(hr_encoding encoding, iconv_t *converter, hr_error *err)
{
    iconv_t opened = iconv_open("UTF-8", encoding.iconv_name);
    if ((intptr_t)opened != -1) {
        *converter = opened;
        return HR_OK;
    }
    if (errno == ENOMEM) return hr_no_memory(err);
    return hr_fail(err, HR_EIO,
                   "iconv cannot convert from %s; install the C library's gconv modules, or save "
                   "the text as UTF-8",
                   encoding.iconv_name);
}

typedef enum stop { TOOK_ALL, UNFINISHED, NO_ROOM, NO_CHARACTER } stop;

/* Takes from `*raw` until it stops. `*text` is room at first, and then what was written there. */
static stop convert(iconv_t converter, size_t unit_size, hr_bytes *raw, hr_bytes *text)
{
    static const char replacement[3] = {'\xEF', '\xBF', '\xBD'};
    char *from = (char *)raw->data, *to = (char *)text->data;
    size_t room = text->size;
    stop why = TOOK_ALL;
    while (!why && iconv(converter, &from, &raw->size, &to, &room) == (size_t)-1) {
        if (errno != EILSEQ) {
            why = errno == E2BIG ? NO_ROOM : UNFINISHED;
        } else if (!unit_size || room < sizeof replacement) {
            why = unit_size ? NO_ROOM : NO_CHARACTER;
        } else {
            to = mempcpy(to, replacement, sizeof replacement);
            room -= sizeof replacement;
            from += unit_size;
            raw->size -= unit_size;
        }
    }
    raw->data = (const uint8_t *)from;
    text->size -= room;
    return why;
}

hr_bytes hr_head_decode(hr_bytes head, const char *given, uint8_t *room, size_t room_size)
{
    hr_encoding encoding = hr_encoding_for(head, given);
    hr_bytes raw = {head.data + encoding.mark_size, head.size - encoding.mark_size};
    if (!encoding.iconv_name) return raw;
    iconv_t converter = NULL;
    if (open_converter(encoding, &converter, NULL)) return (hr_bytes){room, 0};
    hr_bytes text = {room, room_size};
    convert(converter, encoding.unit_size, &raw, &text);
    iconv_close(converter);
    return text;
}

hr_bytes hr_text_decode(hr_bytes raw, const char *encoding, uint8_t *room, size_t room_size)
{
    iconv_t converter = NULL;
    hr_bytes text = {room, room_size}, nothing = {room, 0};
    if (open_converter((hr_encoding){.iconv_name = encoding}, &converter, NULL)) return nothing;
    stop why = convert(converter, 0, &raw, &text);
    iconv_close(converter);
    return why == TOOK_ALL ? text : nothing;
}

/* ---- The stream ---- */

typedef struct utf8_stream {
    hr_stream stream;
    hr_stream *inner;
    const char *given;
    hr_encoding encoding; /* zeroed until the first bytes are read */
    iconv_t converter;    /* NULL for UTF-8 */
    hr_bytes ready;       /* text that is not handed over yet */
    hr_status ending;     /* follows that, unless it is HR_OK */
    hr_status read;       /* what `inner` gave last */
    hr_error why;
    int64_t bytes_read;
    hr_bytes left; /* the end of `raw`, which is not converted yet */
    uint8_t raw[RAW_BYTES];
    uint8_t converted[3 * RAW_BYTES];
} utf8_stream;

/* Settles the encoding by the first bytes, and takes the mark off them. */
static hr_status start(utf8_stream *self, hr_error *err)
{
    if (!self->given && has_utf32_mark(self->left))
        return hr_fail(
            err, HR_EDATA,
            "the text is UTF-32; save it as UTF-8, or read a source with encoding=utf-32");
    self->encoding = hr_encoding_for(self->left, self->given);
    self->left.data += self->encoding.mark_size;
    self->left.size -= self->encoding.mark_size;
    if (!self->encoding.iconv_name) return HR_OK;
    /* iconv allocates for itself. */
    if (hr_fault(HR_FAULT_ALLOC)) return hr_no_memory(err);
    return open_converter(self->encoding, &self->converter, err);
}

/* Some converters hold a letter back, in case an accent follows it. */
static hr_bytes flush(utf8_stream *self)
{
    char *to = (char *)self->converted;
    size_t room = sizeof self->converted;
    iconv(self->converter, NULL, NULL, &to, &room);
    return (hr_bytes){self->converted, sizeof self->converted - room};
}

static hr_status refill(utf8_stream *self, hr_error *err)
{
    if (self->read == HR_END && !self->left.size) {
        self->ready = flush(self);
        return HR_END;
    }
    if (!self->read) {
        size_t kept = self->left.size, got;
        if (kept) memmove(self->raw, self->left.data, kept);
        self->read = self->inner->read(self->inner, self->raw + kept, RAW_BYTES - kept, &got, err);
        self->left = (hr_bytes){self->raw, kept + got};
        self->bytes_read += (int64_t)got;
    }
    hr_status rc = self->encoding.name ? HR_OK : start(self, err);
    if (rc) return rc;
    if (!self->converter) {
        self->ready = self->left;
        return self->read;
    }
    self->ready = (hr_bytes){self->converted, sizeof self->converted};
    stop why = convert(self->converter, self->encoding.unit_size, &self->left, &self->ready);
    if (why == NO_CHARACTER)
        return hr_fail(err, HR_EDATA, "the byte 0x%02X at offset %" PRId64 " is no character of %s",
                       *self->left.data, self->bytes_read - (int64_t)self->left.size,
                       self->encoding.name);
    if (why == UNFINISHED && self->read == HR_END)
        return hr_fail(err, HR_EDATA, "the %s text ends inside a character", self->encoding.name);
    return why == NO_ROOM || self->read == HR_END ? HR_OK : self->read;
}

static hr_status read_utf8(hr_stream *stream, uint8_t *into, size_t size, size_t *got,
                           hr_error *err)
{
    utf8_stream *self = (utf8_stream *)stream;
    for (*got = 0; *got < size;) {
        size_t taken = HR_MIN(size - *got, self->ready.size);
        if (taken) {
            memcpy(into + *got, self->ready.data, taken);
            self->ready = (hr_bytes){self->ready.data + taken, self->ready.size - taken};
            *got += taken;
        } else if (self->ending) {
            return self->ending == HR_END ? HR_END : hr_error_copy(err, &self->why);
        } else if (self->encoding.name && !self->converter) {
            hr_status rc = self->inner->read(self->inner, into + *got, size - *got, &taken, err);
            *got += taken;
            return rc;
        } else {
            self->ending = refill(self, &self->why);
        }
    }
    return HR_OK;
}

hr_bytes hr_stream_peek(hr_stream *decoded)
{
    utf8_stream *self = (utf8_stream *)decoded;
    self->ending = refill(self, &self->why);
    return self->ready.size ? self->ready : (hr_bytes){self->raw, 0};
}

static void close_utf8(hr_stream *stream)
{
    utf8_stream *self = (utf8_stream *)stream;
    if (self->converter) iconv_close(self->converter);
    hr_stream_close(self->inner);
    hr_free(self);
}

hr_status hr_stream_decode(hr_stream **stream, const char *given, hr_error *err)
{
    utf8_stream *self = hr_calloc(1, sizeof *self);
    if (!self) return hr_no_memory(err);
    self->stream = (hr_stream){read_utf8, close_utf8};
    self->inner = *stream;
    self->given = given;
    *stream = &self->stream;
    return HR_OK;
}

hr_status hr_read_whole_text(const hr_filesystem *filesystem, const char *path, int64_t limit,
                             hr_buf *text, hr_error *err)
{
    return hr_read_whole_text_in(filesystem, path, NULL, limit, text, err);
}

hr_status hr_read_whole_text_in(const hr_filesystem *filesystem, const char *path,
                                const char *given, int64_t limit, hr_buf *text, hr_error *err)
{
    hr_buf stored = {0};
    hr_stream *stream = NULL;
    hr_status rc = hr_read_whole(filesystem, path, limit, &stored, err);
    bool was_read = !rc;
    if (!rc)
        rc = hr_stream_open_bytes((hr_bytes){stored.data, stored.size}, HR_PLAIN, &stream, err);
    if (!rc) rc = hr_stream_decode(&stream, given, err);
    if (!rc) rc = hr_stream_append(stream, SIZE_MAX, text, err);
    if (was_read && rc == HR_EDATA) hr_error_prefix(err, "%s", path);
    hr_stream_close(stream);
    hr_buf_free(&stored);
    return rc == HR_END ? HR_OK : rc;
}
