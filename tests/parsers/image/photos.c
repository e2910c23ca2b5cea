#include "tests/parsers/image/photos.h"

#include "core/base/alloc.h"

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
    if (style.progressive) jpeg_simple_progression(&info);
    if (style.progressive && style.scans) info.num_scans = style.scans;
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
