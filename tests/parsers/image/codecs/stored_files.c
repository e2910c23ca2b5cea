#include "tests/parsers/image/codecs/stored_files.h"

#include "parsers/image/codecs/stored.h"

#include <gif_lib.h>
#include <stdlib.h>
#include <tiff.h>
#include <zlib.h>

#define MOST_PIXELS (128 * 128)

static void put(hr_buf *file, uint32_t value, int bytes)
{
    hr_buf_append(file, &value, bytes);
}

static void put_noise(hr_buf *file, size_t size, hr_rng *rng)
{
    while (size--) put(file, (uint32_t)hr_rng_below(rng, 256), 1);
}

/* ---- TIFF ---- */

tiff_style draw_tiff_style(int longest_side, hr_rng *rng)
{
    /* The bands, their bits, their format and their colours. */
    static const int kinds[][4] = {
        {1, 1, SAMPLEFORMAT_UINT, PHOTOMETRIC_MINISWHITE},
        {3, 5, SAMPLEFORMAT_UINT, PHOTOMETRIC_RGB},
        {1, 4, SAMPLEFORMAT_UINT, PHOTOMETRIC_PALETTE},
        {3, 8, SAMPLEFORMAT_UINT, PHOTOMETRIC_RGB},
        {3, 8, SAMPLEFORMAT_UINT, PHOTOMETRIC_YCBCR},
        {4, 8, SAMPLEFORMAT_UINT, PHOTOMETRIC_SEPARATED},
        {2, 12, SAMPLEFORMAT_UINT, PHOTOMETRIC_MINISBLACK},
        {4, 16, SAMPLEFORMAT_UINT, PHOTOMETRIC_RGB},
        {5, 16, SAMPLEFORMAT_INT, PHOTOMETRIC_MINISBLACK},
        {1, 32, SAMPLEFORMAT_IEEEFP, PHOTOMETRIC_MINISBLACK},
        {2, 64, SAMPLEFORMAT_IEEEFP, PHOTOMETRIC_MINISBLACK},
    };
    const int *kind = kinds[hr_rng_below(rng, HR_COUNT(kinds))];
    tiff_style style = {
        .bands = kind[0], .bits = kind[1], .format = kind[2], .photometric = kind[3]};
    style.width = draw_between(rng, 1, longest_side);
    style.height = draw_between(rng, 1, longest_side);
    style.orientation = draw_between(rng, 1, 8);
    style.is_tiled = hr_rng_below(rng, 2);
    style.chunk_side = style.is_tiled ? 16 : draw_between(rng, 1, style.height);
    style.is_planar = hr_rng_below(rng, 2);
    style.is_deflated = hr_rng_below(rng, 2);
    return style;
}

typedef struct tiff_chunks {
    hr_buf data, offsets, sizes; /* the offsets are from the start of `data` */
    uint32_t count;
} tiff_chunks;

static void add_chunk(tiff_chunks *chunks, size_t size, bool is_deflated, hr_rng *rng)
{
    hr_buf raw = {0};
    put_noise(&raw, size, rng);
    put(&chunks->offsets, (uint32_t)chunks->data.size, 4);
    uLongf stored = is_deflated ? compressBound(size) : size;
    uint8_t *out = hr_buf_room(&chunks->data, stored);
    if (is_deflated)
        compress(out, &stored, raw.data, size);
    else
        memcpy(out, raw.data, size);
    chunks->data.size += stored;
    put(&chunks->sizes, (uint32_t)stored, 4);
    chunks->count++;
    hr_buf_free(&raw);
}

static tiff_chunks draw_chunks(tiff_style style, hr_rng *rng)
{
    tiff_chunks chunks = {0};
    int side = style.chunk_side, planes = style.is_planar ? style.bands : 1;
    int width = style.is_tiled ? side : style.width;
    size_t row_bytes = hr_ceil_div(width * style.bands / planes * style.bits, 8);
    for (int plane = 0; plane < planes; plane++) {
        for (int y = 0; y < style.height; y += side) {
            int rows = style.is_tiled ? side : HR_MIN(side, style.height - y);
            for (int x = 0; x < style.width; x += width)
                add_chunk(&chunks, rows * row_bytes, style.is_deflated, rng);
        }
    }
    return chunks;
}

hr_buf draw_tiff(tiff_style style, hr_rng *rng)
{
    enum { TAGS = 16, ARRAYS = 8 + 2 + 12 * TAGS + 4, COLORS = 3 * 16 };
    tiff_chunks chunks = draw_chunks(style, rng);
    uint32_t count = chunks.count, sizes = ARRAYS + 4 * count, colors = sizes + 4 * count;
    uint32_t data = colors + 2 * COLORS;
    for (uint32_t i = 0; i < count; i++) HR_BUF_ITEMS(chunks.offsets, uint32_t)[i] += data;
    bool tiled = style.is_tiled, has_palette = style.photometric == PHOTOMETRIC_PALETTE;
    bool has_alpha = style.photometric == PHOTOMETRIC_RGB && style.bands == 4;
    /* A tag, its type, its count, and its value or where that lies. libtiff takes them in any
     * order, and passes over those from 65000 on. */
    const uint32_t tags[TAGS][4] = {
        {TIFFTAG_IMAGEWIDTH, TIFF_LONG, 1, style.width},
        {TIFFTAG_IMAGELENGTH, TIFF_LONG, 1, style.height},
        {TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, 1, style.bits},
        {TIFFTAG_COMPRESSION, TIFF_SHORT, 1, style.is_deflated ? COMPRESSION_ADOBE_DEFLATE : 1},
        {TIFFTAG_PHOTOMETRIC, TIFF_SHORT, 1, style.photometric},
        {TIFFTAG_ORIENTATION, TIFF_SHORT, 1, style.orientation},
        {TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, 1, style.bands},
        {TIFFTAG_PLANARCONFIG, TIFF_SHORT, 1, 1 + style.is_planar},
        {TIFFTAG_SAMPLEFORMAT, TIFF_SHORT, 1, style.format},
        {TIFFTAG_YCBCRSUBSAMPLING, TIFF_SHORT, 2, 0x10001},
        {tiled ? TIFFTAG_TILEOFFSETS : TIFFTAG_STRIPOFFSETS, TIFF_LONG, count,
         count > 1 ? ARRAYS : data},
        {tiled ? TIFFTAG_TILEBYTECOUNTS : TIFFTAG_STRIPBYTECOUNTS, TIFF_LONG, count,
         count > 1 ? sizes : (uint32_t)chunks.data.size},
        {tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, TIFF_LONG, 1, style.chunk_side},
        {tiled ? TIFFTAG_TILEWIDTH : 65000, TIFF_LONG, 1, style.chunk_side},
        {has_palette ? TIFFTAG_COLORMAP : 65001, TIFF_SHORT, COLORS, colors},
        {has_alpha ? TIFFTAG_EXTRASAMPLES : 65002, TIFF_SHORT, 1, EXTRASAMPLE_ASSOCALPHA},
    };
    hr_buf file = {0};
    hr_buf_append(&file, "II*\0\x08\0\0\0", 8);
    put(&file, TAGS, 2);
    for (int i = 0; i < TAGS; i++)
        for (int part = 0; part < 4; part++) put(&file, tags[i][part], part < 2 ? 2 : 4);
    put(&file, 0, 4);
    hr_buf_append(&file, chunks.offsets.data, chunks.offsets.size);
    hr_buf_append(&file, chunks.sizes.data, chunks.sizes.size);
    put_noise(&file, data - colors, rng);
    hr_buf_append(&file, chunks.data.data, chunks.data.size);
    hr_buf_free(&chunks.data), hr_buf_free(&chunks.offsets), hr_buf_free(&chunks.sizes);
    return file;
}

/* ---- BMP and GIF ---- */

static void put_runs(hr_buf *file, int depth, int height, hr_rng *rng)
{
    for (int left = 3 * height; left > 0; left--) {
        int count = draw_between(rng, 3, 20);
        switch (hr_rng_below(rng, 5)) {
        case 0: put(file, 0, 2); break;
        case 1: put(file, 0x200 | count << 16 | count % 2 << 24, 4); break;
        case 2:
            put(file, count << 8, 2);
            put_noise(file, hr_round_up(count * depth, 16) / 8, rng);
            break;
        default: put(file, count | draw_between(rng, 0, 255) << 8, 2);
        }
    }
    put(file, 0x100, 2);
}

hr_buf draw_bmp(int longest_side, hr_rng *rng)
{
    enum { HEADER = 56, RLE8 = 1, RLE4 = 2, BIT_FIELDS = 3 };
    static const int kinds[][2] = {
        {1}, {4}, {8}, {16}, {24}, {32}, {8, RLE8}, {4, RLE4}, {32, BIT_FIELDS}};
    const int *kind = kinds[hr_rng_below(rng, HR_COUNT(kinds))];
    int depth = kind[0], compression = kind[1], palette_bytes = depth <= 8 ? 4 << depth : 0;
    int width = draw_between(rng, 1, longest_side), height = draw_between(rng, 1, longest_side);
    const uint32_t words[] = {0,
                              0,
                              14 + HEADER + palette_bytes,
                              HEADER,
                              width,
                              hr_rng_below(rng, 2) ? height : -height,
                              1 | depth << 16,
                              compression,
                              0,
                              0,
                              0,
                              0,
                              0,
                              0x3FF,
                              0x3FF << 10,
                              0xFF << 20,
                              0xFu << 28};
    hr_buf file = {0};
    hr_buf_append(&file, "BM", 2);
    hr_buf_append(&file, words, sizeof words);
    put_noise(&file, palette_bytes, rng);
    if (compression == RLE8 || compression == RLE4)
        put_runs(&file, depth, height, rng);
    else
        put_noise(&file, (size_t)height * hr_round_up(width * depth, 32) / 8, rng);
    return file;
}

static int write_gif(GifFileType *gif, const GifByteType *bytes, int count)
{
    hr_buf_append(gif->UserData, bytes, count);
    return count;
}

hr_buf draw_gif(int longest_side, hr_rng *rng)
{
    hr_buf file = {0}, noise = {0};
    int width = draw_between(rng, 1, longest_side), height = draw_between(rng, 1, longest_side);
    put_noise(&noise, 3 * 256 + (size_t)width * height, rng);
    ColorMapObject *map = GifMakeMapObject(2 << hr_rng_below(rng, 8), (GifColorType *)noise.data);
    GifFileType *gif = EGifOpen(&file, write_gif, NULL);
    EGifPutScreenDesc(gif, draw_between(rng, 1, longest_side), height, 8, 0, map);
    for (int frames = draw_between(rng, 1, 2); frames > 0; frames--) {
        EGifPutExtension(gif, GRAPHICS_EXT_FUNC_CODE, 4, "\1\0\0\1");
        int corner = draw_between(rng, 0, 3);
        EGifPutImageDesc(gif, corner, corner, width, height, hr_rng_below(rng, 2), NULL);
        EGifPutLine(gif, noise.data, width * height);
    }
    EGifCloseFile(gif, NULL);
    GifFreeMapObject(map);
    hr_buf_free(&noise);
    return file;
}

/* ---- Comparing ---- */

typedef struct stored_decoding {
    hr_status status;
    hr_error error;
    int width, height; /* of the whole */
    hr_raster pixels;
} stored_decoding;

/* A window with no width is the whole image. */
static stored_decoding decode_stored(const hr_decode_request *request, hr_rect window)
{
    stored_decoding out = {.width = 1, .height = 1};
    hr_image_source *source;
    out.status = hr_image_open(request, &source, &out.error);
    if (out.status) return out;
    out.width = source->width;
    out.height = source->height;
    hr_picture picture = {
        .channels = source->planes, .kernels = request->kernels, .arena = request->arena};
    hr_picture_start(&picture, source);
    if (window.width) hr_picture_crop(&picture, window);
    uint8_t *pixels;
    out.status = hr_picture_flatten(&picture, &pixels, &out.error);
    out.pixels = hr_raster_of(pixels, hr_picture_width(&picture), source->planes,
                              source->read_raster ? source->dtype : HR_UINT8);
    return out;
}

static const char *compare_window(const hr_decode_request *request, const stored_decoding *whole,
                                  hr_rng *rng)
{
    hr_rect window = draw_window(whole->width, whole->height, rng);
    stored_decoding part = decode_stored(request, window);
    if (part.status != whole->status) return "the verdicts differ";
    if (part.status)
        return strcmp(part.error.message, whole->error.message) != 0 ? "the errors differ" : NULL;
    for (int y = 0; y < window.height; y++)
        if (memcmp(hr_raster_at(part.pixels, 0, y).data,
                   hr_raster_at(whole->pixels, window.x, window.y + y).data, part.pixels.down) != 0)
            return "the pixels differ";
    return NULL;
}

static const char *compare_request(hr_decode_request request, hr_rng *rng, bool *is_good)
{
    stored_decoding whole = decode_stored(&request, (hr_rect){0});
    *is_good = !whole.status;
    if (whole.status == HR_ENOMEM) return "it has exhausted memory";
    lone_verdicts lone;
    request.verdicts = lone_verdicts_open(&lone);
    const char *what = compare_window(&request, &whole, rng);
    if (!what) what = compare_window(&request, &whole, rng);
    lone_verdicts_close(&lone);
    return what;
}

const char *compare_stored_windows(hr_bytes file, hr_rng *rng, bool *is_good)
{
    hr_arena arena = {0};
    hr_decode_request request = {.file = file,
                                 .max_pixels = MOST_PIXELS,
                                 .exif = true,
                                 .kernels = &hr_image_kernels_c,
                                 .arena = &arena};
    hr_stored_image image = {0};
    bool has_header = !hr_image_describe(&request, &image, NULL);
    const char *what = NULL;
    *is_good = false;
    /* The last way keeps all of an image. */
    for (int way = 0; has_header && !what && way < 8; way++) {
        request.mask = way < 4;
        request.kept_dtype = way & 1 ? image.dtype : 0;
        request.kept_channels = way & 2 ? hr_stored_channels(&image, request.mask) : 0;
        hr_arena_reset(&arena);
        what = compare_request(request, rng, is_good);
    }
    hr_arena_free(&arena);
    return what;
}
