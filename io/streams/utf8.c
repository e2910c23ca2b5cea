/* The stream that turns text, however it was saved, into UTF-8. */
#include "io/streams/stream.h"

#define RAW_BYTES 4096

typedef enum encoding { UNKNOWN, UTF8, UTF16_LE, UTF16_BE } encoding;

typedef struct transcoder {
    hr_stream stream;
    hr_stream *inner;
    encoding encoding;
    hr_status ending; /* how the inner stream ended */
    hr_error why;
    hr_bytes ready;
    size_t raw_size;
    uint8_t raw[RAW_BYTES];
    uint8_t converted[RAW_BYTES / 2 * 3];
} transcoder;

/* Without a mark, only text that starts in ASCII can be told. */
static encoding encoding_of(hr_bytes head)
{
    if (hr_starts_with(head, "\xFF\xFE", 2)) return UTF16_LE;
    if (hr_starts_with(head, "\xFE\xFF", 2)) return UTF16_BE;
    size_t units = HR_MIN(head.size / 2, 64), little = 0, big = 0;
    for (size_t i = 0; i < units; i++) {
        const uint8_t *unit = head.data + 2 * i;
        little += !unit[1] && (unit[0] >= ' ' || (unit[0] >= '\t' && unit[0] <= '\r'));
        big += !unit[0] && (unit[1] >= ' ' || (unit[1] >= '\t' && unit[1] <= '\r'));
    }
    if (units < 2) return UTF8;
    return little == units ? UTF16_LE : big == units ? UTF16_BE : UTF8;
}

bool hr_is_utf16(hr_bytes head)
{
    return encoding_of(head) != UTF8;
}

static uint8_t *put_utf8(uint8_t *at, uint32_t code)
{
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *at++ = (uint8_t)(more ? 0xFF80u >> more | code >> 6 * more : code);
    while (more--) *at++ = (uint8_t)(0x80 | (code >> 6 * more & 0x3F));
    return at;
}

/* Leaves an unfinished character in `raw`. */
static void convert(transcoder *self, size_t at)
{
    uint16_t (*load)(const void *) = self->encoding == UTF16_LE ? hr_load_le16 : hr_load_be16;
    uint8_t *out = self->converted;
    for (; at + 2 <= self->raw_size; at += 2) {
        uint32_t code = load(self->raw + at);
        if ((code & 0xFC00) == 0xD800) {
            if (at + 4 > self->raw_size) break;
            uint32_t low = load(self->raw + at + 2);
            if ((low & 0xFC00) == 0xDC00) {
                code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
                at += 2;
            }
        }
        out = put_utf8(out, code >> 11 == 0xD800 >> 11 ? 0xFFFD : code);
    }
    memmove(self->raw, self->raw + at, self->raw_size -= at);
    self->ready = (hr_bytes){self->converted, (size_t)(out - self->converted)};
    if (self->ending == HR_END && self->raw_size)
        self->ending = hr_fail(&self->why, HR_EDATA, "the UTF-16 text ends inside a character");
}

static void fetch(transcoder *self)
{
    size_t got, mark = 0;
    self->ending = self->inner->read(self->inner, self->raw + self->raw_size,
                                     RAW_BYTES - self->raw_size, &got, &self->why);
    hr_bytes raw = {self->raw, self->raw_size += got};
    if (self->encoding == UNKNOWN) {
        if (hr_starts_with(raw, "\xFF\xFE\0\0", 4)) {
            self->ending = hr_fail(&self->why, HR_EDATA, "the text is UTF-32; save it as UTF-8");
            return;
        }
        self->encoding = encoding_of(raw);
        if (hr_starts_with(raw, "\xEF\xBB\xBF", 3)) mark = 3;
        if (self->encoding != UTF8 && raw.data[0] + raw.data[1] == 0xFF + 0xFE) mark = 2;
    }
    if (self->encoding == UTF8)
        self->ready = (hr_bytes){raw.data + mark, raw.size - mark};
    else
        convert(self, mark);
}

static hr_status read_utf8(hr_stream *stream, uint8_t *into, size_t size, size_t *got,
                           hr_error *err)
{
    transcoder *self = (transcoder *)stream;
    for (*got = 0; *got < size;) {
        size_t taken = HR_MIN(size - *got, self->ready.size);
        if (taken) {
            memcpy(into + *got, self->ready.data, taken);
            self->ready = (hr_bytes){self->ready.data + taken, self->ready.size - taken};
            *got += taken;
        } else if (self->ending) {
            return self->ending == HR_END ? HR_END : hr_error_copy(err, &self->why);
        } else if (self->encoding == UTF8) {
            hr_status rc = self->inner->read(self->inner, into + *got, size - *got, &taken, err);
            *got += taken;
            return rc;
        } else {
            fetch(self);
        }
    }
    return HR_OK;
}

static void close_utf8(hr_stream *stream)
{
    hr_stream_close(((transcoder *)stream)->inner);
    hr_free(stream);
}

hr_status hr_stream_as_utf8(hr_stream **stream, hr_error *err)
{
    transcoder *self = hr_calloc(1, sizeof *self);
    if (!self) return hr_no_memory(err);
    self->stream = (hr_stream){read_utf8, close_utf8};
    self->inner = *stream;
    *stream = &self->stream;
    return HR_OK;
}
