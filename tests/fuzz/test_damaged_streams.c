/* What precedes damage in compressed data must not depend on how it is asked for. */
#include "core/random/rng.h"
#include "io/streams/compressor.h"
#include "tests/support/fixtures.h"

#include <stdio.h>
#include <zlib.h>

enum { CONTENT = 150000, ROOM = 1 << 20 };

static hr_buf compress_numbers(hr_compression compression, hr_rng *rng)
{
    static char text[CONTENT + 8];
    for (char *at = text; at < text + CONTENT;)
        at += sprintf(at, "%d\n", (int)hr_rng_below(rng, 300));
    hr_buf file = {0};
    hr_compressor *compressor = hr_compressor_create(compression);
    cr_assert_eq(hr_compress(compressor, (hr_bytes){(uint8_t *)text, CONTENT}, true, &file, NULL),
                 HR_OK);
    hr_compressor_free(compressor);
    return file;
}

static size_t read_in_pieces(hr_bytes file, hr_compression compression, size_t piece, uint8_t *into)
{
    hr_stream *stream;
    hr_status status = hr_stream_open_bytes(file, compression, &stream, NULL);
    size_t size = 0;
    memset(into, (int)piece, 2 * (size_t)CONTENT);
    for (size_t got; !status && size + piece <= ROOM; size += got)
        status = stream->read(stream, into + size, piece, &got, NULL);
    cr_assert(status == HR_EDATA || status == HR_END);
    hr_stream_close(stream);
    return size;
}

static size_t inflate_with_zlib(hr_bytes file, uint8_t *into)
{
    z_stream stream = {.next_in = (uint8_t *)file.data,
                       .avail_in = (uInt)file.size,
                       .next_out = into,
                       .avail_out = ROOM};
    cr_assert_eq(inflateInit2(&stream, 31), Z_OK);
    inflate(&stream, Z_FINISH);
    inflateEnd(&stream);
    return stream.total_out;
}

Test(damaged_streams, give_the_same_bytes_in_pieces_of_any_size)
{
    static uint8_t first[ROOM], other[ROOM];
    static const size_t pieces[] = {513, 40001, 70002, 300003};
    hr_rng rng = {1};
    for (hr_compression compression = HR_GZIP; compression <= HR_LZ4; compression++) {
        if (compression == HR_ZLIB) continue;
        hr_buf file = compress_numbers(compression, &rng);
        hr_bytes bytes = {file.data, file.size};
        for (int round = 0; round < (compression <= HR_ZSTD ? 150 : 20); round++) {
            /* Only near the start can a match reach back too far. */
            uint8_t *at = file.data + 400 + hr_rng_below(&rng, round % 2 ? 2000 : file.size - 400);
            uint8_t flipped = (uint8_t)(1 + hr_rng_below(&rng, 255));
            *at ^= flipped;
            size_t size = read_in_pieces(bytes, compression, pieces[0], first);
            for (size_t i = 1; i < HR_COUNT(pieces); i++) {
                cr_assert_eq(read_in_pieces(bytes, compression, pieces[i], other), size);
                cr_assert_eq(memcmp(first, other, size), 0);
            }
            if (compression == HR_GZIP)
                cr_assert(size <= inflate_with_zlib(bytes, other) && !memcmp(first, other, size));
            *at ^= flipped;
        }
        hr_buf_free(&file);
    }
}
