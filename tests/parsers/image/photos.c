#include "tests/parsers/image/photos.h"

#include "core/base/alloc.h"
#include "core/base/error.h"

#include <stdio.h>
#include <stdlib.h>

/* jpeglib.h needs stdio.h before it. */
#include <jpeglib.h>

photo make_photo(int width, int height, int channels, hr_rng *rng)
{
    photo image = {width, height, channels, malloc((size_t)width * height * channels)};
    uint8_t *at = image.pixels;
    uint64_t tiles = hr_rng_next(rng);
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            uint64_t tile = hr_key(tiles, (uint64_t)(y / 5) << 32 | x / 7),
                     noise = hr_rng_next(rng);
            for (int c = 0; c < channels; c++, tile >>= 8, noise >>= 8) {
                int value = (int)(tile & 255) + (x + 2 * y) % 40 + (int)(noise & 31) - 36;
                *at++ = (uint8_t)(value < 0 ? 0 : value > 255 ? 255 : value);
            }
        }
    }
    return image;
}

static void write_orientation(struct jpeg_compress_struct *info, int orientation)
{
    uint8_t exif[] = "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0?\0\0\0\0\0";
    exif[25] = (uint8_t)orientation;
    jpeg_write_marker(info, JPEG_APP0 + 1, exif, sizeof exif);
}

/* Each scan of a random script adds a bit to a coefficient or more. */
#define MOST_SHIFT 3
#define MOST_SCANS (3 * 64 * (MOST_SHIFT + 1))
#define NOT_CODED (-1)

/* Goes on with coefficient `k` of component `c`, and with some neighbours that are as far. */
static jpeg_scan_info draw_scan(int shifts[3][64], int components, int c, int k, hr_rng *rng)
{
    int shift = shifts[c][k];
    jpeg_scan_info scan = {.Ss = k, .Se = k, .Ah = HR_MAX(shift, 0), .Al = shift - 1};
    if (shift == NOT_CODED) scan.Al = draw_between(rng, 0, MOST_SHIFT);
    while (scan.Ss > 1 && shifts[c][scan.Ss - 1] == shift && hr_rng_below(rng, 50)) scan.Ss--;
    while (k && scan.Se < 63 && shifts[c][scan.Se + 1] == shift && hr_rng_below(rng, 50)) scan.Se++;
    for (int other = 0; other < components; other++) {
        if (other != c && (k || shifts[other][0] != shift || hr_rng_below(rng, 2))) continue;
        scan.component_index[scan.comps_in_scan++] = other;
        for (int i = scan.Ss; i <= scan.Se; i++) shifts[other][i] = scan.Al;
    }
    return scan;
}

static int draw_script(jpeg_scan_info *scans, int components, hr_rng rng)
{
    int shifts[3][64], count = 0;
    for (int i = 0; i < 3 * 64; i++) shifts[i / 64][i % 64] = NOT_CODED;
    for (;;) {
        int unfinished[3 * 64], choices = 0;
        for (int i = 0; i < components * 64; i++)
            if (shifts[i / 64][i % 64]) unfinished[choices++] = i;
        if (!choices) return count;
        int chosen = unfinished[hr_rng_below(&rng, choices)], c = chosen / 64;
        int k = shifts[c][0] == NOT_CODED ? 0 : chosen % 64;
        scans[count++] = draw_scan(shifts, components, c, k, &rng);
    }
}

/* Without the scans of components that the image lacks. */
static int copy_script(jpeg_scan_info *scans, int components, const jpeg_scan_info *from, int size)
{
    int count = 0;
    for (int i = 0; i < size; i++) {
        if (from[i].component_index[0] >= components) continue;
        scans[count] = from[i];
        scans[count++].comps_in_scan = HR_MIN(from[i].comps_in_scan, components);
    }
    return count;
}

static void choose_scans(struct jpeg_compress_struct *info, jpeg_style style, jpeg_scan_info *scans)
{
    static const jpeg_scan_info mozjpeg[] = {{1, {0}, 0, 0, 0, 0},  {2, {1, 2}, 0, 0, 0, 0},
                                             {1, {0}, 1, 8, 0, 2},  {1, {1}, 1, 8, 0, 0},
                                             {1, {2}, 1, 8, 0, 0},  {1, {0}, 9, 63, 0, 2},
                                             {1, {0}, 1, 63, 2, 1}, {1, {0}, 1, 63, 1, 0},
                                             {1, {1}, 9, 63, 0, 0}, {1, {2}, 9, 63, 0, 0}};
    static const jpeg_scan_info spectral[] = {{3, {0, 1, 2}, 0, 0, 0, 0}, {1, {0}, 1, 1, 0, 0},
                                              {1, {0}, 2, 62, 0, 0},      {1, {1}, 1, 63, 0, 0},
                                              {1, {2}, 1, 63, 0, 0},      {1, {0}, 63, 63, 0, 0}};
    int components = info->num_components;
    jpeg_simple_progression(info);
    if (style.script != SCRIPT_LIBJPEG) info->scan_info = scans;
    if (style.script == SCRIPT_MOZJPEG)
        info->num_scans = copy_script(scans, components, mozjpeg, HR_COUNT(mozjpeg));
    if (style.script == SCRIPT_SPECTRAL)
        info->num_scans = copy_script(scans, components, spectral, HR_COUNT(spectral));
    if (style.script == SCRIPT_RANDOM)
        info->num_scans = draw_script(scans, components, (hr_rng){style.script_seed});
    if (style.scans) info->num_scans = HR_MIN(style.scans, info->num_scans);
}

hr_bytes encode_photo(photo image, jpeg_style style)
{
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct info = {.err = jpeg_std_error(&errors)};
    jpeg_create_compress(&info);
    uint8_t *file = NULL;
    unsigned long size = 0;
    jpeg_mem_dest(&info, &file, &size);
    info.image_width = image.width;
    info.image_height = image.height;
    info.input_components = image.channels;
    info.in_color_space = image.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&info);
    jpeg_set_quality(&info, style.quality, TRUE);
    info.comp_info[0].h_samp_factor = style.across;
    info.comp_info[0].v_samp_factor = style.down;
    info.restart_interval = style.restart_interval;
    info.arith_code = style.arithmetic;
    info.optimize_coding = style.own_tables;
    info.restart_in_rows = style.restart_rows;
    jpeg_scan_info scans[MOST_SCANS];
    if (style.progressive) choose_scans(&info, style, scans);
    jpeg_start_compress(&info, TRUE);
    if (style.orientation) write_orientation(&info, style.orientation);
    for (size_t y = 0; y < info.image_height; y++)
        jpeg_write_scanlines(&info, &(JSAMPROW){image.pixels + y * image.width * image.channels},
                             1);
    jpeg_finish_compress(&info);
    jpeg_destroy_compress(&info);
    uint8_t *padded = memcpy(calloc(size + HR_PAD, 1), file, size);
    free(file);
    return (hr_bytes){padded, size};
}

photo decode_photo(hr_bytes file, int factor)
{
    struct jpeg_error_mgr errors;
    struct jpeg_decompress_struct info = {.err = jpeg_std_error(&errors)};
    jpeg_create_decompress(&info);
    jpeg_mem_src(&info, file.data, file.size);
    jpeg_read_header(&info, TRUE);
    info.out_color_space = JCS_RGB;
    info.scale_denom = factor;
    jpeg_start_decompress(&info);
    size_t stride = (size_t)info.output_width * 3;
    photo image = {(int)info.output_width, (int)info.output_height, 3,
                   malloc(stride * info.output_height)};
    while (info.output_scanline < info.output_height)
        jpeg_read_scanlines(&info, &(JSAMPROW){image.pixels + info.output_scanline * stride}, 1);
    jpeg_destroy_decompress(&info);
    return image;
}
