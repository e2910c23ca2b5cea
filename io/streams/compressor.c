#include "io/streams/compressor.h"

#define ZLIB_CONST
#include <bzlib.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#define CHUNK_BYTES ((size_t)64 << 10)

/* Each library has the settings that its own command has by default. */
struct hr_compressor {
    hr_compression compression;
    z_stream zlib;
    ZSTD_CCtx *zstd;
    lzma_stream xz;
    bz_stream bzip2;
    LZ4F_cctx *lz4;
    bool lz4_begun;
};

/* One call of a library, which lessens `left` by what it takes and `room` by what it gives. */
typedef struct step {
    const uint8_t *from;
    uint8_t *into;
    size_t left, room;
    bool last;  /* no input follows */
    bool ended; /* all output is given */
} step;

static const LZ4F_preferences_t lz4_settings = {.frameInfo.contentChecksumFlag =
                                                    LZ4F_contentChecksumEnabled};

static void *zlib_alloc(void *data, unsigned count, unsigned size)
{
    (void)data;
    return hr_calloc(count, size);
}

static void zlib_free(void *data, void *memory)
{
    (void)data;
    hr_free(memory);
}

static bool start(hr_compressor *self)
{
    switch (self->compression) {
    case HR_ZSTD:
        self->zstd = ZSTD_createCCtx();
        if (self->zstd) ZSTD_CCtx_setParameter(self->zstd, ZSTD_c_checksumFlag, 1);
        return self->zstd != NULL;
    case HR_XZ:
        return lzma_easy_encoder(&self->xz, LZMA_PRESET_DEFAULT, LZMA_CHECK_CRC64) == LZMA_OK;
    case HR_BZIP2: return BZ2_bzCompressInit(&self->bzip2, 9, 0, 0) == BZ_OK;
    case HR_LZ4: return !LZ4F_isError(LZ4F_createCompressionContext(&self->lz4, LZ4F_VERSION));
    default:
        self->zlib.zalloc = zlib_alloc;
        self->zlib.zfree = zlib_free;
        return deflateInit2(&self->zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
                            self->compression == HR_GZIP ? MAX_WBITS + 16 : MAX_WBITS, 8,
                            Z_DEFAULT_STRATEGY) == Z_OK;
    }
}

hr_compressor *hr_compressor_create(hr_compression compression)
{
    hr_compressor *self = hr_calloc(1, sizeof *self);
    if (!self) return NULL;
    self->compression = compression;
    if (start(self)) return self;
    hr_compressor_free(self);
    return NULL;
}

static bool step_deflate(z_stream *zlib, step *job)
{
    zlib->next_in = job->from;
    zlib->avail_in = (unsigned)job->left;
    zlib->next_out = job->into;
    zlib->avail_out = (unsigned)job->room;
    job->ended = deflate(zlib, job->last ? Z_FINISH : Z_NO_FLUSH) == Z_STREAM_END;
    job->left = zlib->avail_in;
    job->room = zlib->avail_out;
    return true;
}

static bool step_zstd(ZSTD_CCtx *zstd, step *job)
{
    ZSTD_inBuffer in = {job->from, job->left, 0};
    ZSTD_outBuffer out = {job->into, job->room, 0};
    size_t result = ZSTD_compressStream2(zstd, &out, &in, job->last ? ZSTD_e_end : ZSTD_e_continue);
    job->left -= in.pos;
    job->room -= out.pos;
    job->ended = !result;
    return !ZSTD_isError(result);
}

static bool step_xz(lzma_stream *xz, step *job)
{
    xz->next_in = job->from;
    xz->avail_in = job->left;
    xz->next_out = job->into;
    xz->avail_out = job->room;
    lzma_ret result = lzma_code(xz, job->last ? LZMA_FINISH : LZMA_RUN);
    job->left = xz->avail_in;
    job->room = xz->avail_out;
    job->ended = result == LZMA_STREAM_END;
    return job->ended || result == LZMA_OK;
}

static bool step_bzip2(bz_stream *bzip2, step *job)
{
    bzip2->next_in = (char *)job->from;
    bzip2->avail_in = (unsigned)job->left;
    bzip2->next_out = (char *)job->into;
    bzip2->avail_out = (unsigned)job->room;
    int result = BZ2_bzCompress(bzip2, job->last ? BZ_FINISH : BZ_RUN);
    job->left = bzip2->avail_in;
    job->room = bzip2->avail_out;
    job->ended = result == BZ_STREAM_END;
    return result >= 0;
}

static bool step_lz4(hr_compressor *self, step *job)
{
    size_t made;
    if (!self->lz4_begun) {
        made = LZ4F_compressBegin(self->lz4, job->into, job->room, &lz4_settings);
        self->lz4_begun = true;
    } else if (job->left) {
        made = LZ4F_compressUpdate(self->lz4, job->into, job->room, job->from, job->left, NULL);
        job->left = 0;
    } else {
        made = LZ4F_compressEnd(self->lz4, job->into, job->room, NULL);
        job->ended = true;
    }
    job->room -= made;
    return !LZ4F_isError(made);
}

static bool take_step(hr_compressor *self, step *job)
{
    switch (self->compression) {
    case HR_ZSTD: return step_zstd(self->zstd, job);
    case HR_XZ: return step_xz(&self->xz, job);
    case HR_BZIP2: return step_bzip2(&self->bzip2, job);
    case HR_LZ4: return step_lz4(self, job);
    default: return step_deflate(&self->zlib, job);
    }
}

hr_status hr_compress(hr_compressor *self, hr_bytes piece, bool last, hr_buf *into, hr_error *err)
{
    /* liblz4 cannot stop when its output is full. */
    size_t room = self->lz4 ? LZ4F_compressBound(CHUNK_BYTES, &lz4_settings) : CHUNK_BYTES;
    bool ended = false;
    for (size_t used = 0; used < piece.size || (last && !ended);) {
        /* libzstd records the size of a file that it is given in one piece. */
        size_t size = self->zstd ? piece.size - used : HR_MIN(piece.size - used, CHUNK_BYTES);
        step job = {.from = size ? piece.data + used : NULL,
                    .into = hr_buf_room(into, room),
                    .left = size,
                    .room = room,
                    .last = last && used + size == piece.size};
        if (!job.into || !take_step(self, &job)) return hr_no_memory(err);
        used += size - job.left;
        into->size += room - job.room;
        ended = job.ended;
    }
    return HR_OK;
}

/* Each library accepts a state that it has not started. */
void hr_compressor_free(hr_compressor *self)
{
    if (!self) return;
    deflateEnd(&self->zlib);
    ZSTD_freeCCtx(self->zstd);
    lzma_end(&self->xz);
    BZ2_bzCompressEnd(&self->bzip2);
    LZ4F_freeCompressionContext(self->lz4);
    hr_free(self);
}
