#include "tests/parsers/image/codecs/png_files.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>
#include <zlib.h>

enum { GREY = 0, RGB = 2, PALETTE = 3, GREY_ALPHA = 4, RGBA = 6 };

png_style draw_png_style(int longest_side, hr_rng *rng)
{
    static const int kinds[][2] = {
        {GREY, 1},    {GREY, 2},    {GREY, 4},       {GREY, 8},        {GREY, 16}, {PALETTE, 1},
        {PALETTE, 2}, {PALETTE, 4}, {PALETTE, 8},    {RGB, 8},         {RGB, 8},   {RGB, 16},
        {RGBA, 8},    {RGBA, 16},   {GREY_ALPHA, 8}, {GREY_ALPHA, 16},
    };
    const int *kind = kinds[hr_rng_below(rng, HR_COUNT(kinds))];
    png_style style = {.color_type = kind[0], .depth = kind[1]};
    style.width = draw_between(rng, 1, hr_rng_below(rng, 8) ? longest_side : 3);
    style.height = draw_between(rng, 1, hr_rng_below(rng, 8) ? longest_side : 5);
    return style;
}

static void append(hr_buf *buf, const void *data, size_t size)
{
    if (size && !hr_buf_append(buf, data, size)) abort();
}

hr_buf draw_filtered_rows(png_style style, hr_rng *rng)
{
    static const int samples[] = {
        [GREY] = 1, [RGB] = 3, [PALETTE] = 1, [GREY_ALPHA] = 2, [RGBA] = 4};
    int bytes = (style.width * samples[style.color_type] * style.depth + 7) / 8;
    int filter = draw_between(rng, 0, 9);
    /* Small differences make ties for Paeth, and matches for deflate. */
    int spread = 1 << draw_between(rng, 0, 8);
    hr_buf rows = {0};
    for (int y = 0; y < style.height; y++) {
        append(&rows, &(uint8_t){(uint8_t)(filter < 5 ? filter : draw_between(rng, 0, 4))}, 1);
        for (int i = 0; i < bytes; i++)
            append(&rows, &(uint8_t){(uint8_t)(hr_rng_below(rng, spread) - spread / 2)}, 1);
    }
    return rows;
}

hr_buf draw_stream(hr_buf rows, hr_rng *rng)
{
    static const int flushes[] = {Z_BLOCK, Z_PARTIAL_FLUSH, Z_SYNC_FLUSH, Z_FULL_FLUSH};
    z_stream z = {.next_in = rows.data};
    int level = draw_between(rng, 0, 9), window_bits = draw_between(rng, 9, 15);
    if (deflateInit2(&z, level, Z_DEFLATED, window_bits, 8, draw_between(rng, 0, Z_FIXED))) abort();
    hr_buf stream = {0};
    z.avail_out = (uInt)(2 * rows.size + 200);
    z.next_out = hr_buf_room(&stream, z.avail_out);
    for (int cuts = draw_between(rng, 0, 4); cuts--;) {
        z.avail_in = (uInt)hr_rng_below(rng, rows.size - z.total_in + 1);
        deflate(&z, flushes[hr_rng_below(rng, HR_COUNT(flushes))]);
    }
    z.avail_in = (uInt)(rows.size - z.total_in);
    if (deflate(&z, Z_FINISH) != Z_STREAM_END) abort();
    stream.size = z.total_out;
    deflateEnd(&z);
    return stream;
}

static void append_chunk(hr_buf *file, const char *type, const void *content, size_t size)
{
    uint8_t number[4];
    hr_store_be32(number, (uint32_t)size);
    append(file, number, 4);
    append(file, type, 4);
    append(file, content, size);
    hr_store_be32(number, (uint32_t)crc32_z(0, file->data + file->size - size - 4, size + 4));
    append(file, number, 4);
}

static void append_noise_chunk(hr_buf *file, const char *type, int size, hr_rng *rng)
{
    uint8_t noise[3 * 256];
    for (int i = 0; i < size; i++) noise[i] = (uint8_t)hr_rng_next(rng);
    append_chunk(file, type, noise, size);
}

static void maybe_append_ancillary(hr_buf *file, hr_rng *rng)
{
    static const char *const types[] = {"tRNS", "gAMA", "sBIT", "eXIf", "tEXt"};
    if (hr_rng_below(rng, 6)) return;
    const char *type = types[hr_rng_below(rng, HR_COUNT(types))];
    append_noise_chunk(file, type, draw_between(rng, 0, 9), rng);
}

hr_buf wrap_stream(png_style style, hr_buf stream, hr_rng *rng)
{
    hr_buf file = {0};
    append(&file, "\x89PNG\r\n\x1A\n", 8);
    uint8_t header[13] = {[8] = (uint8_t)style.depth, (uint8_t)style.color_type};
    hr_store_be32(header, style.width);
    hr_store_be32(header + 4, style.height);
    append_chunk(&file, "IHDR", header, sizeof header);
    bool suggests_palette = style.color_type & RGB && !hr_rng_below(rng, 8);
    if (style.color_type == PALETTE || suggests_palette)
        append_noise_chunk(&file, "PLTE", 3 * draw_between(rng, 1, 1 << HR_MIN(style.depth, 8)),
                           rng);
    size_t longest = hr_rng_below(rng, 2) ? SIZE_MAX : (size_t)1 << draw_between(rng, 0, 12);
    for (size_t at = 0, size; at < stream.size; at += size) {
        maybe_append_ancillary(&file, rng);
        size = 1 + hr_rng_below(rng, longest);
        size = HR_MIN(size, stream.size - at);
        append_chunk(&file, "IDAT", stream.data + at, size);
    }
    maybe_append_ancillary(&file, rng);
    append_chunk(&file, "IEND", NULL, 0);
    if (!hr_rng_below(rng, 8)) append(&file, "a trailer", 9);
    return file;
}

hr_buf draw_png(png_style style, hr_rng *rng)
{
    hr_buf rows = draw_filtered_rows(style, rng), stream = draw_stream(rows, rng);
    hr_buf file = wrap_stream(style, stream, rng);
    hr_buf_free(&rows);
    hr_buf_free(&stream);
    return file;
}

/* ISA-L takes more than zlib does, and those streams are the ones of interest. */
static void mend_stream(uint8_t *stream, size_t size)
{
    static uint8_t rows[1 << 19];
    static struct inflate_state state;
    if (size <= 6) return;
    isal_inflate_init(&state);
    state.next_in = stream + 2;
    state.avail_in = (uint32_t)size - 2;
    state.next_out = rows;
    state.avail_out = sizeof rows;
    if (isal_inflate_stateless(&state) == ISAL_DECOMP_OK && state.avail_in >= 4)
        hr_store_be32(state.next_in, (uint32_t)adler32(1, rows, state.total_out));
}

void mend_png(uint8_t *file, size_t size)
{
    for (size_t at = 8, length; at + 12 <= size; at += length + 12) {
        length = hr_load_be32(file + at);
        if (length > size - at - 12) return;
        if (memcmp(file + at + 4, "IDAT", 4) == 0) mend_stream(file + at + 8, length);
        hr_store_be32(file + at + 8 + length, (uint32_t)crc32_z(0, file + at + 4, length + 4));
    }
}
