#include "io/streams/stream.h"

#include <isa-l/igzip_lib.h>
#include <zstd.h>
#include <zstd_errors.h>

#define INPUT_BYTES ((size_t)32 << 10)
#define LARGEST_INPUT ((size_t)1 << 30)
/* Frozen: the records that a damaged file still gives depend on it. How much a library gives before
 * it reports damage depends on its room, so it always has this much, whatever a caller asks for. */
#define OUTPUT_BYTES ((size_t)64 << 10)
/* ISA-L counts the match and literals at which it failed as output, though it never wrote them. */
#define UNSURE_BYTES ((size_t)ISAL_DEF_MAX_MATCH + 8)

typedef struct decoder {
    hr_stream stream;
    hr_compression compression;
    hr_file *file;    /* NULL if all input is at hand */
    int64_t position; /* of the next read from it */
    hr_bytes input;   /* not used yet */
    uint8_t *buffer;
    uint8_t *spill;  /* for output that the caller has no room for */
    hr_bytes output; /* of that, not handed over yet */
    hr_error end;    /* follows the output, unless it is HR_OK */
    bool inside;     /* a gzip member or zstd frame */
    struct inflate_state *inflater;
    ZSTD_DCtx *zstd;
} decoder;

bool hr_is_text(hr_bytes head)
{
    for (size_t i = 0; i < head.size; i++) {
        uint8_t byte = head.data[i];
        /* Hive separates columns by 1 to 3; 26 to 31 are end of file, escape and separators. */
        if (!byte || (byte > 3 && byte < '\b') || (byte > '\r' && byte < 26)) return false;
    }
    return true;
}

hr_compression hr_compression_of(hr_bytes head)
{
    if (head.size < 4) return HR_PLAIN;
    uint32_t magic = hr_load_le32(head.data);
    if ((magic & 0xFFFFFF) == 0x088B1F) return HR_GZIP;
    if (magic == ZSTD_MAGICNUMBER) return HR_ZSTD;
    if (hr_is_text(head)) return HR_PLAIN;
    if ((magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) return HR_ZSTD;
    bool zlib = head.data[0] == 0x78 && !(head.data[1] & 0x20) && hr_load_be16(head.data) % 31 == 0;
    return zlib ? HR_ZLIB : HR_PLAIN;
}

static size_t unread(const decoder *self)
{
    return self->file ? (size_t)(hr_file_size(self->file) - self->position) : 0;
}

static hr_status refill(decoder *self, hr_error *err)
{
    size_t kept = self->input.size, size = HR_MIN(INPUT_BYTES - kept, unread(self));
    if (!self->file || !size) return HR_OK;
    hr_file_expect_rest(self->file, self->position);
    if (kept) memmove(self->buffer, self->input.data, kept);
    self->input = (hr_bytes){self->buffer, kept + size};
    self->position += (int64_t)size;
    return hr_file_read(self->file, self->position - (int64_t)size, self->buffer + kept, size, err);
}

static void consume(decoder *self, size_t size)
{
    self->input.data += size;
    self->input.size -= size;
}

static void unconsume(decoder *self, size_t size)
{
    if (self->file) self->position -= (int64_t)(self->input.size + size);
    self->input = self->file ? (hr_bytes){self->buffer, 0}
                             : (hr_bytes){self->input.data - size, self->input.size + size};
}

static hr_status damaged(const decoder *self, const char *how, hr_error *err)
{
    static const char *const names[] = {[HR_GZIP] = "gzip", [HR_ZLIB] = "zlib", [HR_ZSTD] = "zstd"};
    return hr_fail(err, HR_EDATA, "the %s data %s", names[self->compression], how);
}

static hr_status decode_deflate(decoder *self, uint8_t *into, size_t *got, hr_error *err)
{
    struct inflate_state *state = self->inflater;
    if (!self->inside) {
        /* Tapes and block devices pad a file with zeros. */
        while (self->input.size && !self->input.data[0]) consume(self, 1);
        /* ISA-L wants a member's header in one piece. */
        hr_status rc = self->input.size < INPUT_BYTES / 4 ? refill(self, err) : HR_OK;
        if (rc || !self->input.size || !self->input.data[0]) return rc;
        isal_inflate_init(state);
        state->crc_flag = self->compression == HR_GZIP ? ISAL_GZIP : ISAL_ZLIB;
    }
    state->next_in = (uint8_t *)self->input.data;
    state->avail_in = (uint32_t)HR_MIN(self->input.size, LARGEST_INPUT);
    state->next_out = into;
    state->avail_out = OUTPUT_BYTES;
    int result = isal_inflate(state);
    *got = (size_t)(state->next_out - into);
    consume(self, (size_t)(state->next_in - self->input.data));
    self->inside = state->block_state != ISAL_BLOCK_FINISH;
    /* ISA-L's bit buffer is longer than zlib's trailer, and keeps what it has read beyond. */
    if (!self->inside && state->read_in_length >= 8)
        unconsume(self, (size_t)state->read_in_length / 8);
    if (result == ISAL_INCORRECT_CHECKSUM) return damaged(self, "has a wrong checksum", err);
    if (result >= 0 && result != ISAL_NEED_DICT) return HR_OK;
    *got -= HR_MIN(*got, UNSURE_BYTES);
    return damaged(self, "is corrupt", err);
}

static hr_status decode_zstd(decoder *self, uint8_t *into, size_t *got, hr_error *err)
{
    ZSTD_inBuffer in = {self->input.data, self->input.size, 0};
    ZSTD_outBuffer out = {into, OUTPUT_BYTES, 0};
    size_t result = ZSTD_decompressStream(self->zstd, &out, &in);
    *got = out.pos;
    consume(self, in.pos);
    self->inside = result != 0;
    switch (ZSTD_getErrorCode(result)) {
    case ZSTD_error_no_error: return HR_OK;
    case ZSTD_error_memory_allocation: return hr_no_memory(err);
    case ZSTD_error_checksum_wrong: return damaged(self, "has a wrong checksum", err);
    case ZSTD_error_frameParameter_windowTooLarge:
        return damaged(self, "needs a window above 2 GiB", err);
    default: return damaged(self, "is corrupt", err);
    }
}

/* `into` has room for OUTPUT_BYTES. */
static hr_status decode(decoder *self, uint8_t *into, size_t *got, hr_error *err)
{
    hr_status rc = self->input.size ? HR_OK : refill(self, err);
    if (rc) return rc;
    bool dry = !self->input.size;
    if (dry && !self->inside) return HR_END;
    rc = self->zstd ? decode_zstd(self, into, got, err) : decode_deflate(self, into, got, err);
    return !rc && dry && !*got && self->inside ? damaged(self, "is cut off", err) : rc;
}

static hr_status read_compressed(hr_stream *stream, uint8_t *into, size_t size, size_t *got,
                                 hr_error *err)
{
    decoder *self = (decoder *)stream;
    for (*got = 0; *got < size;) {
        size_t made = HR_MIN(self->output.size, size - *got);
        if (made) {
            memcpy(into + *got, self->output.data, made);
            self->output = (hr_bytes){self->output.data + made, self->output.size - made};
        } else if (self->end.status) {
            return self->end.status == HR_END ? HR_END : hr_error_copy(err, &self->end);
        } else if (size - *got >= OUTPUT_BYTES) {
            self->end.status = decode(self, into + *got, &made, &self->end);
        } else {
            self->output.data = self->spill;
            self->end.status = decode(self, self->spill, &self->output.size, &self->end);
        }
        *got += made;
    }
    return HR_OK;
}

static hr_status read_plain(hr_stream *stream, uint8_t *into, size_t size, size_t *got,
                            hr_error *err)
{
    decoder *self = (decoder *)stream;
    size_t taken = HR_MIN(size, self->file ? unread(self) : self->input.size);
    hr_status rc = HR_OK;
    if (self->file) {
        hr_file_expect_rest(self->file, self->position);
        rc = hr_file_read(self->file, self->position, into, taken, err);
        self->position += (int64_t)taken;
    } else if (taken) {
        memcpy(into, self->input.data, taken);
        consume(self, taken);
    }
    *got = rc ? 0 : taken;
    if (rc) return rc;
    return taken < size ? HR_END : HR_OK;
}

static void close_decoder(hr_stream *stream)
{
    decoder *self = (decoder *)stream;
    ZSTD_freeDCtx(self->zstd);
    hr_free(self->inflater);
    hr_free(self->buffer);
    hr_free(self->spill);
    hr_free(self);
}

static hr_status open_decoder(hr_file *file, hr_bytes bytes, hr_compression compression,
                              hr_stream **stream, hr_error *err)
{
    decoder *self = hr_malloc(sizeof *self);
    *stream = NULL;
    if (!self) return hr_no_memory(err);
    *self = (decoder){.stream = {compression ? read_compressed : read_plain, close_decoder},
                      .compression = compression,
                      .file = file,
                      .input = bytes};
    if (compression == HR_ZSTD) {
        self->zstd = ZSTD_createDCtx();
        /* Large text corpora are published with `zstd --long=31`. */
        if (self->zstd) ZSTD_DCtx_setParameter(self->zstd, ZSTD_d_windowLogMax, 31);
    } else if (compression) {
        self->inflater = hr_malloc(sizeof *self->inflater);
    }
    if (compression && file) self->buffer = hr_malloc(INPUT_BYTES);
    if (compression) self->spill = hr_malloc(OUTPUT_BYTES);
    if (compression &&
        ((!self->zstd && !self->inflater) || !self->spill || (file && !self->buffer))) {
        close_decoder(&self->stream);
        return hr_no_memory(err);
    }
    *stream = &self->stream;
    return HR_OK;
}

hr_status hr_stream_open(hr_file *file, hr_compression compression, hr_stream **stream,
                         hr_error *err)
{
    return open_decoder(file, (hr_bytes){0}, compression, stream, err);
}

hr_status hr_stream_open_bytes(hr_bytes bytes, hr_compression compression, hr_stream **stream,
                               hr_error *err)
{
    return open_decoder(NULL, bytes, compression, stream, err);
}

void hr_stream_close(hr_stream *stream)
{
    if (stream) stream->close(stream);
}

hr_status hr_stream_append(hr_stream *stream, size_t limit, hr_buf *into, hr_error *err)
{
    hr_status rc = HR_OK;
    while (limit && !rc) {
        size_t spare = into->capacity - into->size, got;
        size_t wanted = HR_MIN(limit, spare ? spare : HR_MAX(into->size, 2 * INPUT_BYTES));
        uint8_t *room = hr_buf_room(into, wanted);
        if (!room) return hr_no_memory(err);
        rc = stream->read(stream, room, wanted, &got, err);
        into->size += got;
        limit -= got;
    }
    return rc;
}
