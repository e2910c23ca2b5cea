#include "io/streams/compressor.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#define CHUNK_BYTES ((size_t)64 << 10)

struct hr_compressor {
    ZSTD_CCtx *zstd; /* NULL for deflate */
    z_stream zlib;
};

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

hr_compressor *hr_compressor_create(hr_compression compression)
{
    hr_compressor *self = hr_calloc(1, sizeof *self);
    if (!self) return NULL;
    if (compression == HR_ZSTD) {
        self->zstd = ZSTD_createCCtx();
        if (self->zstd) {
            ZSTD_CCtx_setParameter(self->zstd, ZSTD_c_checksumFlag, 1);
            return self;
        }
    } else {
        self->zlib.zalloc = zlib_alloc;
        self->zlib.zfree = zlib_free;
        int window = compression == HR_GZIP ? MAX_WBITS + 16 : MAX_WBITS;
        if (deflateInit2(&self->zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED, window, 8,
                         Z_DEFAULT_STRATEGY) == Z_OK)
            return self;
    }
    hr_free(self);
    return NULL;
}

hr_status hr_compress(hr_compressor *self, hr_bytes piece, bool last, hr_buf *into, hr_error *err)
{
    bool ended = false;
    for (size_t used = 0; used < piece.size || (last && !ended);) {
        uint8_t *room = hr_buf_room(into, CHUNK_BYTES);
        if (!room) return hr_no_memory(err);
        if (self->zstd) {
            ZSTD_inBuffer in = {piece.data, piece.size, used};
            ZSTD_outBuffer out = {room, CHUNK_BYTES, 0};
            size_t left =
                ZSTD_compressStream2(self->zstd, &out, &in, last ? ZSTD_e_end : ZSTD_e_continue);
            if (ZSTD_isError(left)) return hr_no_memory(err);
            used = in.pos;
            into->size += out.pos;
            ended = !left;
        } else {
            size_t size = HR_MIN(piece.size - used, CHUNK_BYTES);
            self->zlib.next_in = size ? piece.data + used : NULL;
            self->zlib.avail_in = (unsigned)size;
            self->zlib.next_out = room;
            self->zlib.avail_out = CHUNK_BYTES;
            int flush = last && used + size == piece.size ? Z_FINISH : Z_NO_FLUSH;
            ended = deflate(&self->zlib, flush) == Z_STREAM_END;
            used += size - self->zlib.avail_in;
            into->size += CHUNK_BYTES - self->zlib.avail_out;
        }
    }
    return HR_OK;
}

void hr_compressor_free(hr_compressor *self)
{
    if (!self) return;
    if (self->zstd)
        ZSTD_freeCCtx(self->zstd);
    else
        deflateEnd(&self->zlib);
    hr_free(self);
}
