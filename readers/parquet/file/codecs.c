#include "readers/parquet/file/codecs.h"

#include "core/base/wide_vectors.h"
#include "readers/parquet/encodings/snappy.h"

#include <brotli/decode.h>
#include <isa-l/igzip_lib.h>
#include <lz4.h>
#include <zstd.h>
#include <zstd_errors.h>

/* A page first gets this much room for each stored byte, which snappy and lz4 cannot exceed. It
 * gets more only once it has filled that. */
#define FIRST_RATIO 256
#define FIRST_BYTES ((size_t)1 << 20)
#define GROWTH 8
#define HADOOP_SIZE_BYTES 4

typedef enum outcome { INFLATED, FULL, CORRUPT, NO_MEMORY } outcome;

/* `*size` is the room, and becomes the size of the content. Both sizes fit in an int. */
typedef outcome inflate_fn(hr_parquet_codecs *codecs, hr_bytes from, uint8_t *to, size_t *size);

static outcome inflate_snappy(hr_parquet_codecs *codecs, hr_bytes from, uint8_t *to, size_t *size)
{
    (void)codecs;
    return hr_snappy_inflate(from, to, size) ? INFLATED : CORRUPT;
}

/* A page may have several members. Some writers give it zlib's header in place of gzip's. */
static outcome inflate_gzip(hr_parquet_codecs *codecs, hr_bytes from, uint8_t *to, size_t *size)
{
    if (!codecs->gzip) codecs->gzip = hr_malloc(sizeof(struct inflate_state));
    struct inflate_state *state = codecs->gzip;
    if (!state) return NO_MEMORY;
    size_t made = 0;
    do {
        bool is_gzip = hr_starts_with(from, "\x1F\x8B", 2);
        isal_inflate_init(state);
        state->crc_flag = is_gzip ? ISAL_GZIP : ISAL_ZLIB;
        state->next_in = (uint8_t *)from.data;
        state->avail_in = (uint32_t)from.size;
        state->next_out = to + made;
        state->avail_out = (uint32_t)(*size - made);
        int result = isal_inflate(state);
        hr_clear_wide_vectors();
        if (result != ISAL_DECOMP_OK) return CORRUPT;
        if (state->block_state != ISAL_BLOCK_FINISH) return state->avail_out ? CORRUPT : FULL;
        made = *size - state->avail_out;
        from = (hr_bytes){state->next_in, state->avail_in};
    } while (hr_starts_with(from, "\x1F\x8B", 2));
    *size = made;
    return INFLATED;
}

static outcome inflate_brotli(hr_parquet_codecs *codecs, hr_bytes from, uint8_t *to, size_t *size)
{
    (void)codecs;
    BrotliDecoderState *state = BrotliDecoderCreateInstance(NULL, NULL, NULL);
    if (!state) return NO_MEMORY;
    size_t room = *size;
    BrotliDecoderResult result =
        BrotliDecoderDecompressStream(state, &from.size, &from.data, &room, &to, NULL);
    BrotliDecoderErrorCode code = BrotliDecoderGetErrorCode(state);
    BrotliDecoderDestroyInstance(state);
    *size -= room;
    if (result == BROTLI_DECODER_RESULT_SUCCESS) return INFLATED;
    if (result == BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT) return FULL;
    bool lacks_memory = code <= BROTLI_DECODER_ERROR_ALLOC_CONTEXT_MODES &&
                        code >= BROTLI_DECODER_ERROR_ALLOC_BLOCK_TYPE_TREES;
    return lacks_memory ? NO_MEMORY : CORRUPT;
}

static outcome inflate_zstd(hr_parquet_codecs *codecs, hr_bytes from, uint8_t *to, size_t *size)
{
    if (!codecs->zstd) codecs->zstd = ZSTD_createDCtx();
    if (!codecs->zstd) return NO_MEMORY;
    *size = ZSTD_decompressDCtx(codecs->zstd, to, *size, from.data, from.size);
    switch (ZSTD_getErrorCode(*size)) {
    case ZSTD_error_no_error: return INFLATED;
    case ZSTD_error_dstSize_tooSmall: return FULL;
    case ZSTD_error_memory_allocation: return NO_MEMORY;
    default: return CORRUPT;
    }
}

static outcome inflate_lz4_raw(hr_parquet_codecs *codecs, hr_bytes from, uint8_t *to, size_t *size)
{
    (void)codecs;
    int made = LZ4_decompress_safe((const char *)from.data, (char *)to, (int)from.size, (int)*size);
    if (made < 0) return CORRUPT;
    *size = (size_t)made;
    return INFLATED;
}

static bool take_hadoop_size(hr_bytes *rest, size_t *size)
{
    if (rest->size < HADOOP_SIZE_BYTES) return false;
    *size = hr_load_be32(rest->data);
    *rest = (hr_bytes){rest->data + HADOOP_SIZE_BYTES, rest->size - HADOOP_SIZE_BYTES};
    return true;
}

/* Hadoop writes the size of some content, and then as many blocks as that takes, each after its
 * stored size. */
static bool inflate_hadoop_blocks(hr_bytes from, uint8_t *to, size_t *size)
{
    size_t made = 0, left = 0;
    while (from.size || left) {
        if (!left) {
            if (!take_hadoop_size(&from, &left) || left > *size - made) return false;
            continue;
        }
        size_t stored, got = left;
        if (!take_hadoop_size(&from, &stored) || stored > from.size ||
            inflate_lz4_raw(NULL, (hr_bytes){from.data, stored}, to + made, &got) != INFLATED)
            return false;
        from = (hr_bytes){from.data + stored, from.size - stored};
        made += got;
        left -= got;
    }
    *size = made;
    return true;
}

/* Under this name Hadoop wrote its framing, and Arrow at first a bare block. */
static outcome inflate_lz4(hr_parquet_codecs *codecs, hr_bytes from, uint8_t *to, size_t *size)
{
    return inflate_hadoop_blocks(from, to, size) ? INFLATED
                                                 : inflate_lz4_raw(codecs, from, to, size);
}

static const struct {
    const char *name;
    inflate_fn *inflate;
} known[] = {
    [HR_PARQUET_SNAPPY] = {"snappy", inflate_snappy},
    [HR_PARQUET_GZIP] = {"gzip", inflate_gzip},
    [HR_PARQUET_LZO] = {"LZO", NULL},
    [HR_PARQUET_BROTLI] = {"brotli", inflate_brotli},
    [HR_PARQUET_LZ4] = {"lz4", inflate_lz4},
    [HR_PARQUET_ZSTD] = {"zstd", inflate_zstd},
    [HR_PARQUET_LZ4_RAW] = {"lz4", inflate_lz4_raw},
    [HR_PARQUET_UNKNOWN_CODEC] = {"an unknown codec", NULL},
};

hr_status hr_parquet_inflate(hr_parquet_codecs *codecs, hr_parquet_codec codec, hr_bytes stored,
                             size_t size, hr_buf *into, hr_error *err)
{
    const char *name = known[codec].name;
    if (!known[codec].inflate)
        return hr_fail(err, HR_EDATA, "it is compressed with %s, which headrace does not read",
                       name);
    /* Writers store nothing as no bytes, or as their codec does. */
    if (!size) return hr_buf_room(into, 0) ? HR_OK : hr_no_memory(err);
    outcome result = FULL;
    size_t room = 0, made = 0;
    while (result == FULL && room < size) {
        room = room ? room * GROWTH : FIRST_BYTES + stored.size * FIRST_RATIO;
        made = room = HR_MIN(room, size);
        uint8_t *to = hr_buf_room(into, room);
        result = to ? known[codec].inflate(codecs, stored, to, &made) : NO_MEMORY;
    }
    if (result == NO_MEMORY) return hr_no_memory(err);
    if (result == CORRUPT) return hr_fail(err, HR_EDATA, "the %s data is corrupt", name);
    if (result == FULL || made != size)
        return hr_fail(err, HR_EDATA, "the %s data does not have the stated %zu bytes", name, size);
    into->size += size;
    return HR_OK;
}

void hr_parquet_codecs_free(hr_parquet_codecs *codecs)
{
    ZSTD_freeDCtx(codecs->zstd);
    hr_free(codecs->gzip);
    *codecs = (hr_parquet_codecs){0};
}
