#include "io/text/encoding.h"

#include "core/base/fault.h"
#include "io/text/utf8.h"

#include <errno.h>
#include <iconv.h>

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

hr_encoding hr_encoding_of(hr_bytes head)
{
    if (hr_starts_with(head, "\xFF\xFE", 2)) return (hr_encoding){"UTF-16", "UTF-16LE", 2, 2};
    if (hr_starts_with(head, "\xFE\xFF", 2)) return (hr_encoding){"UTF-16", "UTF-16BE", 2, 2};
    if (starts_in_wide_latin1(head, 0)) return (hr_encoding){"UTF-16", "UTF-16LE", 0, 2};
    if (starts_in_wide_latin1(head, 1)) return (hr_encoding){"UTF-16", "UTF-16BE", 0, 2};
    return (hr_encoding){"UTF-8", NULL, head.size - hr_utf8_without_mark(head).size, 1};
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

/* Takes from `*raw` all that has room, but for an unfinished character at its end. */
static hr_bytes convert(iconv_t converter, size_t unit_size, hr_bytes *raw, uint8_t *room,
                        size_t room_size)
{
    static const char replacement[3] = {'\xEF', '\xBF', '\xBD'};
    char *from = (char *)raw->data, *to = (char *)room;
    while (iconv(converter, &from, &raw->size, &to, &room_size) == (size_t)-1) {
        if (errno != EILSEQ || room_size < sizeof replacement) break;
        to = mempcpy(to, replacement, sizeof replacement);
        room_size -= sizeof replacement;
        from += unit_size;
        raw->size -= unit_size;
    }
    raw->data = (const uint8_t *)from;
    return (hr_bytes){room, (size_t)(to - (char *)room)};
}

hr_bytes hr_head_as_utf8(hr_bytes head, uint8_t *room, size_t room_size)
{
    hr_encoding encoding = hr_encoding_of(head);
    hr_bytes raw = {head.data + encoding.mark_size, head.size - encoding.mark_size};
    if (!encoding.iconv_name) return raw;
    iconv_t converter = NULL;
    if (open_converter(encoding, &converter, NULL)) return (hr_bytes){room, 0};
    hr_bytes text = convert(converter, encoding.unit_size, &raw, room, room_size);
    iconv_close(converter);
    return text;
}

/* ---- The stream ---- */

typedef struct utf8_stream {
    hr_stream stream;
    hr_stream *inner;
    hr_encoding encoding; /* zeroed until the first bytes are read */
    iconv_t converter;    /* NULL for UTF-8 */
    hr_bytes ready;       /* text that is not handed over yet */
    hr_status ending;     /* follows that, unless it is HR_OK */
    hr_error why;
    hr_bytes unfinished; /* the end of `raw`, which is part of a character */
    uint8_t raw[RAW_BYTES];
    uint8_t converted[3 * RAW_BYTES]; /* no byte becomes more than three */
} utf8_stream;

/* Settles the encoding by the first bytes, and takes the mark off them. */
static hr_status start(utf8_stream *self, hr_bytes *raw, hr_error *err)
{
    if (hr_starts_with(*raw, "\xFF\xFE\0\0", 4))
        return hr_fail(err, HR_EDATA, "the text is UTF-32; save it as UTF-8");
    self->encoding = hr_encoding_of(*raw);
    raw->data += self->encoding.mark_size;
    raw->size -= self->encoding.mark_size;
    if (!self->encoding.iconv_name) return HR_OK;
    /* iconv allocates for itself. */
    if (hr_fault(HR_FAULT_ALLOC)) return hr_no_memory(err);
    return open_converter(self->encoding, &self->converter, err);
}

static hr_status refill(utf8_stream *self, hr_error *err)
{
    size_t kept = self->unfinished.size, got;
    if (kept) memmove(self->raw, self->unfinished.data, kept);
    hr_status read = self->inner->read(self->inner, self->raw + kept, RAW_BYTES - kept, &got, err);
    hr_bytes raw = {self->raw, kept + got};
    hr_status rc = self->encoding.name ? HR_OK : start(self, &raw, err);
    if (rc) return rc;
    if (!self->converter) {
        self->ready = raw;
        return read;
    }
    self->ready = convert(self->converter, self->encoding.unit_size, &raw, self->converted,
                          sizeof self->converted);
    self->unfinished = raw;
    if (read != HR_END || !raw.size) return read;
    return hr_fail(err, HR_EDATA, "the %s text ends inside a character", self->encoding.name);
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

static void close_utf8(hr_stream *stream)
{
    utf8_stream *self = (utf8_stream *)stream;
    if (self->converter) iconv_close(self->converter);
    hr_stream_close(self->inner);
    hr_free(self);
}

hr_status hr_stream_as_utf8(hr_stream **stream, hr_error *err)
{
    utf8_stream *self = hr_calloc(1, sizeof *self);
    if (!self) return hr_no_memory(err);
    self->stream = (hr_stream){read_utf8, close_utf8};
    self->inner = *stream;
    *stream = &self->stream;
    return HR_OK;
}
