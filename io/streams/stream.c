#include "io/streams/decoder.h"

#include "core/base/span.h"

#define ZSTD_MAGIC 0xFD2FB528
#define LZ4_MAGIC 0x184D2204
/* Both of those formats have such frames. The lowest four bits are free. */
#define SKIPPABLE_MAGIC 0x184D2A50

static const hr_codec *const codecs[] = {
    [HR_GZIP] = &hr_codec_gzip, [HR_ZLIB] = &hr_codec_zlib,   [HR_ZSTD] = &hr_codec_zstd,
    [HR_XZ] = &hr_codec_xz,     [HR_BZIP2] = &hr_codec_bzip2, [HR_LZ4] = &hr_codec_lz4};

bool hr_is_text(hr_bytes head)
{
    for (size_t i = 0; i < head.size; i++) {
        uint8_t byte = head.data[i];
        /* Hive separates columns by 1 to 3; 26 to 31 are end of file, escape and separators. */
        if (!byte || (byte > 3 && byte < '\b') || (byte > '\r' && byte < 26)) return false;
    }
    return true;
}

/* "BZh", the block size, and the magic number of a block or of the stream's end. */
static bool starts_bzip2(hr_bytes head)
{
    if (head.size < 10 || !hr_starts_with(head, "BZh", 3)) return false;
    return !memcmp(head.data + 4, "1AY&SY", 6) || !memcmp(head.data + 4, "\x17rE8P\x90", 6);
}

static bool is_skippable(const uint8_t *frame)
{
    return (hr_load_le32(frame) & ~0xFu) == SKIPPABLE_MAGIC;
}

static hr_compression after_skippable_frames(hr_bytes head)
{
    size_t at = 0;
    while (at + 8 <= head.size && is_skippable(head.data + at))
        at += 8 + (size_t)hr_load_le32(head.data + at + 4);
    return at + 4 <= head.size && hr_load_le32(head.data + at) == LZ4_MAGIC ? HR_LZ4 : HR_ZSTD;
}

hr_compression hr_compression_of(hr_bytes head)
{
    if (head.size < 4) return HR_PLAIN;
    uint32_t magic = hr_load_le32(head.data);
    if ((magic & 0xFFFFFF) == 0x088B1F) return HR_GZIP;
    if (magic == ZSTD_MAGIC) return HR_ZSTD;
    if (magic == LZ4_MAGIC) return HR_LZ4;
    if (hr_starts_with(head, "\xFD\x37zXZ", 5)) return HR_XZ;
    if (starts_bzip2(head)) return HR_BZIP2;
    if (hr_is_text(head)) return HR_PLAIN;
    if (is_skippable(head.data)) return after_skippable_frames(head);
    bool zlib = head.data[0] == 0x78 && !(head.data[1] & 0x20) && hr_load_be16(head.data) % 31 == 0;
    return zlib ? HR_ZLIB : HR_PLAIN;
}

static size_t unread(const hr_decoder *self)
{
    return self->file ? (size_t)(hr_file_size(self->file) - self->position) : 0;
}

static hr_status refill(hr_decoder *self, hr_error *err)
{
    size_t kept = self->input.size, size = HR_MIN(HR_DECODER_INPUT_BYTES - kept, unread(self));
    if (!self->file || !size) return HR_OK;
    hr_file_expect_rest(self->file, self->position);
    if (kept) memmove(self->buffer, self->input.data, kept);
    self->input = (hr_bytes){self->buffer, kept + size};
    self->position += (int64_t)size;
    return hr_file_read(self->file, self->position - (int64_t)size, self->buffer + kept, size, err);
}

/* `into` has room for HR_DECODER_OUTPUT_BYTES. */
static hr_status decode(hr_decoder *self, uint8_t *into, size_t *got, hr_error *err)
{
    hr_status rc = self->input.size ? HR_OK : refill(self, err);
    if (rc) return rc;
    bool dry = !self->input.size;
    if (!self->inside) {
        if (dry) return HR_END;
        /* Tapes and block devices pad a file with zeros. */
        while (self->input.size && !self->input.data[0]) hr_decoder_consume(self, 1);
        /* ISA-L wants a member's header in one piece. */
        rc = self->input.size < HR_DECODER_INPUT_BYTES / 4 ? refill(self, err) : HR_OK;
        if (rc || !self->input.size || !self->input.data[0]) return rc;
    }
    rc = self->codec->decode(self, into, got, err);
    return !rc && dry && !*got && self->inside ? hr_decoder_damaged(self, "is cut off", err) : rc;
}

static hr_status read_compressed(hr_stream *stream, uint8_t *into, size_t size, size_t *got,
                                 hr_error *err)
{
    hr_decoder *self = (hr_decoder *)stream;
    for (*got = 0; *got < size;) {
        size_t made = HR_MIN(self->output.size, size - *got);
        if (made) {
            memcpy(into + *got, self->output.data, made);
            self->output = (hr_bytes){self->output.data + made, self->output.size - made};
        } else if (self->end.status) {
            return self->end.status == HR_END ? HR_END : hr_error_copy(err, &self->end);
        } else if (size - *got >= HR_DECODER_OUTPUT_BYTES) {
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
    hr_decoder *self = (hr_decoder *)stream;
    size_t taken = HR_MIN(size, self->file ? unread(self) : self->input.size);
    hr_status rc = HR_OK;
    if (self->file) {
        hr_file_expect_rest(self->file, self->position);
        rc = hr_file_read(self->file, self->position, into, taken, err);
        self->position += (int64_t)taken;
    } else if (taken) {
        memcpy(into, self->input.data, taken);
        hr_decoder_consume(self, taken);
    }
    *got = rc ? 0 : taken;
    if (rc) return rc;
    return taken < size ? HR_END : HR_OK;
}

static void close_decoder(hr_stream *stream)
{
    hr_decoder *self = (hr_decoder *)stream;
    if (self->state && self->codec->release) self->codec->release(self->state);
    hr_free(self->state);
    hr_free(self->buffer);
    hr_free(self->spill);
    hr_free(self);
}

static hr_status open_decoder(hr_file *file, hr_bytes bytes, hr_compression compression,
                              hr_stream **stream, hr_error *err)
{
    hr_decoder *self = hr_malloc(sizeof *self);
    *stream = NULL;
    if (!self) return hr_no_memory(err);
    const hr_codec *codec = codecs[compression];
    *self = (hr_decoder){.stream = {codec ? read_compressed : read_plain, close_decoder},
                         .codec = codec,
                         .file = file,
                         .input = bytes};
    if (codec) {
        size_t size = codec->state_size;
        self->state = codec->release ? hr_calloc(1, size) : hr_malloc(size);
        self->spill = hr_malloc(HR_DECODER_OUTPUT_BYTES);
        if (file) self->buffer = hr_malloc(HR_DECODER_INPUT_BYTES);
        if (!self->state || !self->spill || (file && !self->buffer)) {
            close_decoder(&self->stream);
            return hr_no_memory(err);
        }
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
        size_t wanted =
            HR_MIN(limit, spare ? spare : HR_MAX(into->size, 2 * HR_DECODER_INPUT_BYTES));
        uint8_t *room = hr_buf_room(into, wanted);
        if (!room) return hr_no_memory(err);
        rc = stream->read(stream, room, wanted, &got, err);
        into->size += got;
        limit -= got;
    }
    return rc;
}
