/* WebP, through libwebp, which decodes down to a crop's last row and converts the crop alone. */
#include "parsers/image/codecs/stored.h"
#include "parsers/image/codecs/verdicts.h"

#include <webp/decode.h>

typedef struct webp_source {
    hr_image_source base;
    hr_decode_request request;
} webp_source;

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

static VP8StatusCode decode(hr_bytes file, hr_rect crop, int bands, hr_arena *arena,
                            uint8_t **pixels)
{
    WebPDecoderConfig config;
    if (!WebPInitDecoderConfig(&config)) return VP8_STATUS_INVALID_PARAM;
    size_t size = (size_t)crop.width * crop.height * bands;
    *pixels = hr_arena_alloc(arena, size);
    if (!*pixels) return VP8_STATUS_OUT_OF_MEMORY;
    config.output.colorspace = bands == 4 ? MODE_RGBA : MODE_RGB;
    config.output.is_external_memory = 1;
    config.output.u.RGBA = (WebPRGBABuffer){*pixels, crop.width * bands, size};
    config.options.use_cropping = 1;
    config.options.crop_left = crop.x;
    config.options.crop_top = crop.y;
    config.options.crop_width = crop.width;
    config.options.crop_height = crop.height;
    return WebPDecode(file.data, file.size, &config);
}

/* libwebp upsamples chroma as if the crop were the image, which changes the pixels at its edges. So
 * the crop is a pixel wider all round, and starts where a sample of chroma does. */
static hr_rect crop_around(hr_rect window, const hr_image_source *image)
{
    int left = HR_MAX(window.x - 1, 0) & ~1, top = HR_MAX(window.y - 1, 0) & ~1;
    int right = HR_MIN(window.x + window.width + 1, image->width);
    int bottom = HR_MIN(window.y + window.height + 1, image->height);
    return (hr_rect){left, top, right - left, bottom - top};
}

static hr_status read_webp(hr_image_source *base, int factor, hr_render *render, hr_error *err)
{
    (void)factor;
    const hr_decode_request *request = &((webp_source *)base)->request;
    hr_rect window = render->window, crop = crop_around(window, base);
    hr_image_verdict verdict = hr_image_verdict_find(request);
    /* libwebp parses whole rows from the top on, so any crop down to the last finds all damage. */
    if (!verdict.is_good) crop.height = base->height - crop.y;
    uint8_t *pixels;
    VP8StatusCode code = decode(request->file, crop, 3, request->arena, &pixels);
    if (code) return fail(code, err);

    size_t stride = (size_t)crop.width * 3;
    pixels += (window.y - crop.y) * stride + (size_t)(window.x - crop.x) * 3;
    for (int y = 0; y < window.height; y++) hr_render_pixels(render, pixels + y * stride);
    return hr_image_verdict_keep_good(&verdict, err);
}

static hr_status open_lazily(const hr_decode_request *request, int width, int height,
                             hr_image_source **source, hr_error *err)
{
    webp_source *webp = hr_arena_alloc(request->arena, sizeof *webp);
    if (!webp) return hr_no_memory(err);
    *webp = (webp_source){
        {.width = width, .height = height, .planes = 3, .max_factor = 1, .read = read_webp},
        *request};
    *source = &webp->base;
    return HR_OK;
}

static bool is_short(hr_bytes file)
{
    return hr_load_le32(file.data + 4) > file.size - 8;
}

static hr_status decode_whole(const hr_decode_request *request, hr_size size, int bands,
                              uint8_t **pixels, hr_error *err)
{
    hr_bytes file = request->file;
    if (is_short(file) && !fit_header_to_size(&file, request->arena)) return hr_no_memory(err);
    VP8StatusCode code =
        decode(file, (hr_rect){0, 0, size.width, size.height}, bands, request->arena, pixels);
    if (code && code != VP8_STATUS_OUT_OF_MEMORY && is_short(request->file))
        code = VP8_STATUS_NOT_ENOUGH_DATA;
    return code ? fail(code, err) : HR_OK;
}

static hr_status read_stored(const hr_stored_image *image, const hr_decode_request *request,
                             hr_rect window, hr_raster *raster, hr_error *err)
{
    uint8_t *pixels;
    hr_status status =
        decode_whole(request, (hr_size){image->width, image->height}, image->bands, &pixels, err);
    if (status) return status;
    *raster = hr_raster_at(hr_raster_of(pixels, image->width, image->bands, HR_UINT8), window.x,
                           window.y);
    return HR_OK;
}

hr_status hr_webp_describe(const hr_decode_request *request, hr_stored_image *image, hr_error *err)
{
    hr_bytes file = request->file;
    WebPDecoderConfig config;
    if (!WebPInitDecoderConfig(&config))
        return hr_fail(err, HR_EINVAL, "libwebp is not the version headrace was built for");
    VP8StatusCode code = WebPGetFeatures(file.data, file.size, &config.input);
    if (code) return fail(code, err);
    if (config.input.has_animation)
        return hr_fail(err, HR_EDATA, "the WebP is an animation, not a still image");
    image->width = config.input.width;
    image->height = config.input.height;
    image->has_alpha = config.input.has_alpha;
    image->bands = 3 + image->has_alpha;
    image->dtype = HR_UINT8;
    image->model = HR_MODEL_RGB;
    image->read = read_stored;
    if (request->exif) image->exif = find_exif(file);
    return hr_image_check_size(request, image->width, image->height, err);
}

hr_status hr_webp_open(const hr_decode_request *request, hr_image_source **source, hr_bytes *exif,
                       hr_error *err)
{
    hr_stored_image image = {0};
    hr_status status = hr_webp_describe(request, &image, err);
    if (status) return status;
    if (request->exif) *exif = image.exif;
    if (!is_short(request->file) && !request->verify)
        return open_lazily(request, image.width, image.height, source, err);
    uint8_t *pixels;
    status = decode_whole(request, (hr_size){image.width, image.height}, 3, &pixels, err);
    if (status) return status;
    *source = hr_pixel_source(pixels, image.width, image.height, 3, request->arena);
    return *source ? HR_OK : hr_no_memory(err);
}
