#include "tests/parsers/image/codecs/webp_files.h"

#include <stdlib.h>
#include <webp/decode.h>
#include <webp/encode.h>

static WebPConfig draw_config(hr_rng *rng)
{
    WebPConfig config;
    if (!WebPConfigInit(&config)) abort();
    config.lossless = !hr_rng_below(rng, 5);
    config.quality = (float)draw_between(rng, 0, config.lossless ? 30 : 100);
    config.method = draw_between(rng, 0, 3);
    config.segments = draw_between(rng, 1, 4);
    config.partitions = draw_between(rng, 0, 3);
    config.filter_type = draw_between(rng, 0, 1);
    config.filter_strength = hr_rng_below(rng, 5) ? draw_between(rng, 20, 100) : 0;
    config.filter_sharpness = draw_between(rng, 0, 7);
    config.alpha_compression = draw_between(rng, 0, 1);
    config.alpha_filtering = draw_between(rng, 0, 2);
    return config;
}

hr_bytes draw_webp(int longest_side, hr_rng *rng)
{
    int width = draw_between(rng, 1, longest_side), height = draw_between(rng, 1, longest_side);
    photo image = make_photo(width, height, 4, rng);
    /* Loop filters leave hard edges alone, and few colours make a lossless file use a palette. */
    int divisor = 1 << 2 * draw_between(rng, 0, 3);
    for (size_t i = 0; i < photo_bytes(image).size; i++) image.pixels[i] /= divisor;

    WebPConfig config = draw_config(rng);
    WebPPicture picture;
    WebPMemoryWriter file;
    WebPMemoryWriterInit(&file);
    if (!WebPPictureInit(&picture)) abort();
    picture.use_argb = config.lossless;
    picture.width = width;
    picture.height = height;
    picture.writer = WebPMemoryWrite;
    picture.custom_ptr = &file;
    bool imported = hr_rng_below(rng, 3) ? WebPPictureImportRGBX(&picture, image.pixels, 4 * width)
                                         : WebPPictureImportRGBA(&picture, image.pixels, 4 * width);
    if (!imported || !WebPEncode(&config, &picture)) abort();
    WebPPictureFree(&picture);
    free(image.pixels);
    return (hr_bytes){file.mem, file.size};
}

decoding decode_whole_webp(hr_decode_request request)
{
    request.verify = true;
    decoding whole = decode_window(hr_webp_open, request, (hr_rect){0});
    hr_bytes file = request.file;
    int width, height;
    /* Only headrace mends a file that is shorter than it claims, and limits the size. */
    if (!WebPGetInfo(file.data, file.size, &width, &height) ||
        hr_load_le32(file.data + 4) > file.size - 8 || (int64_t)width * height > request.max_pixels)
        return whole;
    free(whole.image.pixels);
    whole.image = (photo){width, height, 3, WebPDecodeRGB(file.data, file.size, NULL, NULL)};
    whole.status = whole.image.pixels ? HR_OK : HR_EDATA;
    return whole;
}
