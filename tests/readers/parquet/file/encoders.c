#include "tests/readers/parquet/file/encoders.h"

#include <lz4.h>
#include <snappy-c.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#define DELTA_BLOCK 128
#define MINIBLOCK 32
#define BROTLI_BLOCK ((size_t)65536)

static void *zeroed(hr_buf *to, size_t size)
{
    void *room = hr_buf_extend(to, size);
    if (!room) abort();
    return memset(room, 0, size);
}

void put(hr_buf *to, const void *data, size_t size)
{
    if (!hr_buf_append(to, data, size)) abort();
}

void put_varint(hr_buf *to, uint64_t value)
{
    uint8_t bytes[10];
    put(to, bytes, (size_t)(hr_write_varint(bytes, value) - bytes));
}

void put_zigzag(hr_buf *to, int64_t value)
{
    put_varint(to, (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0));
}

void put_packed(hr_buf *to, const uint64_t *values, size_t count, int width)
{
    uint8_t *bytes = zeroed(to, (count + 7) / 8 * (size_t)width);
    for (size_t i = 0, at = 0; i < count; i++)
        for (int bit = 0; bit < width; bit++, at++)
            bytes[at / 8] |= (uint8_t)((values[i] >> bit & 1) << at % 8);
}

void put_runs(hr_buf *to, const uint64_t *values, size_t count, int width, hr_rng *rng)
{
    for (size_t step; count; count -= step, values += step) {
        for (step = 1; step < count && values[step] == values[0];) step++;
        if (step >= 8 || !hr_rng_below(rng, 4)) {
            put_varint(to, step << 1);
            put(to, values, ((size_t)width + 7) / 8);
            continue;
        }
        step = 8 + 8 * hr_rng_below(rng, hr_rng_below(rng, 4) ? 4 : 100);
        step = HR_MIN(step, count);
        put_varint(to, (step + 7) / 8 << 1 | 1);
        put_packed(to, values, step, width);
    }
}

void put_sized_runs(hr_buf *to, const uint64_t *values, size_t count, int width, hr_rng *rng)
{
    zeroed(to, 4);
    size_t start = to->size;
    put_runs(to, values, count, width, rng);
    hr_store_le32(to->data + start - 4, (uint32_t)(to->size - start));
}

static void put_deltas(hr_buf *to, const uint64_t *values, size_t count, size_t size)
{
    put_varint(to, DELTA_BLOCK);
    put_varint(to, DELTA_BLOCK / MINIBLOCK);
    put_varint(to, count);
    put_zigzag(to, !count ? 0 : size == 4 ? (int32_t)values[0] : (int64_t)values[0]);
    for (size_t first = 1; first < count; first += DELTA_BLOCK) {
        size_t length = HR_MIN(count - first, DELTA_BLOCK);
        uint64_t deltas[DELTA_BLOCK] = {0};
        int64_t least = INT64_MAX;
        for (size_t i = 0; i < length; i++) {
            deltas[i] = values[first + i] - values[first + i - 1];
            if (size == 4) deltas[i] = (uint64_t)(int32_t)deltas[i];
            least = HR_MIN(least, (int64_t)deltas[i]);
        }
        uint8_t widths[DELTA_BLOCK / MINIBLOCK] = {0};
        for (size_t i = 0; i < length; i++) {
            deltas[i] -= (uint64_t)least;
            widths[i / MINIBLOCK] = (uint8_t)HR_MAX(widths[i / MINIBLOCK], bit_width(deltas[i]));
        }
        put_zigzag(to, least);
        put(to, widths, sizeof widths);
        for (size_t i = 0; i < length; i += MINIBLOCK)
            put_packed(to, deltas + i, MINIBLOCK, widths[i / MINIBLOCK]);
    }
}

/* `numbers` is room for one for each value. */
static void put_suffixes(hr_buf *to, const hr_bytes *values, size_t count, bool shares_prefixes,
                         uint64_t *numbers)
{
    for (size_t i = 0; i < count; i++) {
        size_t most = i && shares_prefixes ? HR_MIN(values[i].size, values[i - 1].size) : 0;
        for (numbers[i] = 0; numbers[i] < most; numbers[i]++)
            if (values[i].data[numbers[i]] != values[i - 1].data[numbers[i]]) break;
    }
    if (shares_prefixes) put_deltas(to, numbers, count, 4);
    for (size_t i = 0; i < count; i++) numbers[i] = values[i].size - numbers[i];
    put_deltas(to, numbers, count, 4);
    for (size_t i = 0; i < count; i++)
        put(to, values[i].data + values[i].size - numbers[i], numbers[i]);
}

void put_values(hr_buf *to, hr_parquet_type type, hr_parquet_encoding encoding,
                const hr_bytes *values, size_t count, hr_rng *rng)
{
    hr_buf room = {0};
    uint64_t *numbers = zeroed(&room, count * sizeof *numbers);
    for (size_t i = 0; i < count; i++)
        memcpy(&numbers[i], values[i].data, HR_MIN(values[i].size, sizeof *numbers));
    if (encoding == HR_PARQUET_RLE) {
        put_sized_runs(to, numbers, count, 1, rng);
    } else if (type == HR_PARQUET_BOOLEAN) {
        put_packed(to, numbers, count, 1);
    } else if (encoding == HR_PARQUET_DELTA_BINARY_PACKED) {
        put_deltas(to, numbers, count, type == HR_PARQUET_INT32 ? 4 : 8);
    } else if (encoding == HR_PARQUET_BYTE_STREAM_SPLIT) {
        for (size_t byte = 0; count && byte < values[0].size; byte++)
            for (size_t i = 0; i < count; i++) put(to, values[i].data + byte, 1);
    } else if (encoding == HR_PARQUET_PLAIN) {
        for (size_t i = 0; i < count; i++) {
            if (type == HR_PARQUET_BYTE_ARRAY) put(to, &values[i].size, 4);
            put(to, values[i].data, values[i].size);
        }
    } else {
        put_suffixes(to, values, count, encoding == HR_PARQUET_DELTA_BYTE_ARRAY, numbers);
    }
    hr_buf_free(&room);
}

static size_t gzip(hr_bytes content, uint8_t *to, size_t room)
{
    z_stream stream = {.next_in = (Bytef *)content.data,
                       .avail_in = (uInt)content.size,
                       .next_out = to,
                       .avail_out = (uInt)room};
    if (deflateInit2(&stream, 1, Z_DEFLATED, 16 + 9, 1, Z_DEFAULT_STRATEGY) != Z_OK ||
        deflate(&stream, Z_FINISH) != Z_STREAM_END)
        abort();
    deflateEnd(&stream);
    return stream.total_out;
}

/* Blocks that are stored as they are, which spares the tests brotli's encoder. The stream's first
 * bit, a zero, chooses its window. */
static void put_brotli(hr_buf *to, hr_bytes content)
{
    for (size_t at = 0; at < content.size; at += BROTLI_BLOCK) {
        size_t size = HR_MIN(content.size - at, BROTLI_BLOCK);
        uint64_t header = ((size - 1) << 3 | 1 << 19) << (at == 0);
        put(to, &header, 3);
        put(to, content.data + at, size);
    }
    put(to, content.size ? "\3" : "\6", 1);
}

void put_compressed(hr_buf *to, hr_parquet_codec codec, hr_bytes content)
{
    if (codec == HR_PARQUET_BROTLI) {
        put_brotli(to, content);
        return;
    }
    size_t size = 2 * content.size + 128, header = codec == HR_PARQUET_LZ4 ? 8 : 0;
    uint8_t *room = hr_buf_room(to, header + size);
    if (!room) abort();
    const char *from = (const char *)content.data;
    switch (codec) {
    case HR_PARQUET_SNAPPY: snappy_compress(from, content.size, (char *)room, &size); break;
    case HR_PARQUET_GZIP: size = gzip(content, room, size); break;
    case HR_PARQUET_ZSTD: size = ZSTD_compress(room, size, from, content.size, 1); break;
    case HR_PARQUET_LZ4:
    case HR_PARQUET_LZ4_RAW:
        size =
            (size_t)LZ4_compress_default(from, (char *)room + header, (int)content.size, (int)size);
        break;
    default: memcpy(room, from, size = content.size);
    }
    if (header) {
        hr_store_be32(room, (uint32_t)content.size);
        hr_store_be32(room + 4, (uint32_t)size);
    }
    to->size += header + size;
}
