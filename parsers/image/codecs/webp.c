/* WebP, through libwebp. A file is always decoded whole. */
#include "parsers/image/codecs/codec.h"

#include <webp/decode.h>

static hr_status fail(VP8StatusCode code, hr_error *err)
{
    if (code == VP8_STATUS_OUT_OF_MEMORY) return hr_no_memory(err);
    if (code == VP8_STATUS_NOT_ENOUGH_DATA) return hr_fail(err, HR_EDATA, "the WebP is cut off");
    return hr_fail(err, HR_EDATA, "damaged WebP");
}

static hr_bytes find_exif(hr_bytes file)
{
    for (size_t at = 12; at + 8 <= file.size;) {
        size_t size = hr_load_le32(file.data + at + 4);
        if (size > file.size - at - 8) break;
        if (memcmp(file.data + at, "EXIF", 4) == 0) return (hr_bytes){file.data + at + 8, size};
        at += 8 + size + size % 2;
    }
    return (hr_bytes){0};
}

/* A file may have lost some of the metadata after its pixels. A copy whose header claims no more
 * than it has lets libwebp judge the pixels alone. */
static bool fit_header_to_size(hr_bytes *file, hr_arena *arena)
{
    uint8_t *copy = hr_arena_alloc(arena, file->size);
    if (!copy) return false;
    memcpy(copy, file->data, file->size);
    hr_store_le32(copy + 4, (uint32_t)(file->size - 8));
    file->data = copy;
    return true;
}

hr_status hr_webp_open(const hr_decode_request *request, hr_image_source **source, hr_bytes *exif,
                       hr_error *err)
{
    hr_bytes file = request->file;
    WebPDecoderConfig config;
    if (!WebPInitDecoderConfig(&config))
        return hr_fail(err, HR_EINVAL, "libwebp is not the version headrace was built for");
    VP8StatusCode code = WebPGetFeatures(file.data, file.size, &config.input);
    if (code) return fail(code, err);
    if (config.input.has_animation)
        return hr_fail(err, HR_EDATA, "the WebP is an animation, not a still image");
    int width = config.input.width, height = config.input.height;
    hr_status status = hr_image_check_size(request, width, height, err);
    if (status) return status;

    size_t size = (size_t)width * height * 3;
    uint8_t *pixels = hr_arena_alloc(request->arena, size);
    *source = hr_pixel_source(pixels, width, height, 3, request->arena);
    if (!pixels || !*source) return hr_no_memory(err);
    config.output.colorspace = MODE_RGB;
    config.output.is_external_memory = 1;
    config.output.u.RGBA = (WebPRGBABuffer){pixels, width * 3, size};
    bool is_short = hr_load_le32(file.data + 4) > file.size - 8;
    if (is_short && !fit_header_to_size(&file, request->arena)) return hr_no_memory(err);
    code = WebPDecode(file.data, file.size, &config);
    if (code && is_short && code != VP8_STATUS_OUT_OF_MEMORY) code = VP8_STATUS_NOT_ENOUGH_DATA;
    if (request->exif) *exif = find_exif(file);
    return code ? fail(code, err) : HR_OK;
}
