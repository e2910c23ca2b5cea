/* Picks the decoder of a PNG. Ours takes only what libspng would find good, and leaves it the rest.
 * All damage shows in the chunks, in inflating or in a filter type, so none depends on a window. */
#include "parsers/image/codecs/verdicts.h"
#include "parsers/image/png/inflate.h"
#include "parsers/image/png/libspng.h"
#include "parsers/image/png/unfilter.h"
#include "parsers/image/png/window.h"

/* Deflate cannot do better than 258 bytes in two bits. */
#define GREATEST_RATIO 1032
/* Filtered rows hold alpha and low bytes too, which libspng drops as it goes. */
#define MOST_BYTES_WITH_SURPLUS (64 << 20)

typedef struct png_source {
    hr_image_source base;
    hr_decode_request request;
    hr_png png;
    const uint8_t *filtered; /* all rows; NULL if the file was known to be good */
} png_source;

/* The first `rows`. HR_EDATA leaves the file to libspng. */
static hr_status inflate_rows(const hr_png *png, int rows, bool to_judge, hr_arena *arena,
                              const uint8_t **filtered)
{
    size_t size = rows * png->stride;
    uint8_t *out = hr_arena_alloc(arena, size + 2 * (size_t)HR_FILTERED_MARGIN);
    if (!out) return HR_ENOMEM;
    out += HR_FILTERED_MARGIN;
    *filtered = out;

    hr_arena mark = *arena;
    hr_bytes stream = hr_png_join_data(png, arena);
    hr_status status = stream.data ? hr_png_inflate(stream, out, size, to_judge, arena) : HR_ENOMEM;
    hr_arena_rewind(arena, mark);
    for (size_t at = 0; !status && at < size; at += png->stride)
        if (out[at] > HR_FILTER_PAETH) status = HR_EDATA;
    return status;
}

static hr_status read_png(hr_image_source *base, int factor, hr_render *render, hr_error *err)
{
    (void)factor;
    const png_source *source = (png_source *)base;
    const uint8_t *filtered = source->filtered;
    if (!filtered) {
        int rows = render->window.y + render->window.height;
        hr_status status =
            inflate_rows(&source->png, rows, false, source->request.arena, &filtered);
        if (status == HR_ENOMEM) return hr_no_memory(err);
        if (status) return hr_fail(err, HR_EDATA, "the PNG changed while it was read");
    }
    return hr_png_render(&source->png, filtered, &source->request, render) ? HR_OK
                                                                           : hr_no_memory(err);
}

static bool suits_request(const hr_png *png, const hr_decode_request *request)
{
    if (hr_image_check_size(request, png->width, png->height, NULL)) return false;
    size_t size = png->height * png->stride;
    bool has_surplus = png->stride > 3 * (size_t)png->width + 1;
    return size <= (has_surplus ? MOST_BYTES_WITH_SURPLUS : INT32_MAX) &&
           size / GREATEST_RATIO <= png->data_size;
}

/* Gives all rows, or NULL if the file was known to be good. HR_EDATA leaves the file to libspng. */
static hr_status judge(const hr_decode_request *request, hr_png *png, const uint8_t **filtered)
{
    hr_image_verdict verdict = hr_image_verdict_find(request);
    *filtered = NULL;
    if (!hr_png_parse(request->file, verdict.is_good, png) || !suits_request(png, request))
        return HR_EDATA;
    if (verdict.is_good) return HR_OK;
    hr_status status = inflate_rows(png, png->height, true, request->arena, filtered);
    return status ? status : hr_image_verdict_keep_good(&verdict, NULL);
}

/* HR_EDATA leaves the file to libspng. */
static hr_status open_plain(const hr_decode_request *request, hr_image_source **result,
                            hr_bytes *exif)
{
    hr_png png;
    const uint8_t *filtered;
    hr_status status = judge(request, &png, &filtered);
    if (status) return status;
    if (request->mask && (png.samples > 1 || png.depth > 8)) return HR_EDATA;
    png_source *source = hr_arena_alloc(request->arena, sizeof *source);
    if (!source) return HR_ENOMEM;
    *source = (png_source){{.width = png.width,
                            .height = png.height,
                            .planes = hr_png_planes(&png, request->mask),
                            .max_factor = 1,
                            .read = read_png},
                           *request,
                           png,
                           filtered};
    *result = &source->base;
    if (request->exif) *exif = png.exif;
    return HR_OK;
}

hr_status hr_png_open(const hr_decode_request *request, hr_image_source **source, hr_bytes *exif,
                      hr_error *err)
{
    hr_arena mark = *request->arena;
    hr_status status = request->verify ? HR_EDATA : open_plain(request, source, exif);
    if (status != HR_EDATA) return status ? hr_no_memory(err) : HR_OK;
    hr_arena_rewind(request->arena, mark);
    return hr_libspng_open(request, source, exif, err);
}

/* HR_EDATA leaves the file to libspng. */
static hr_status read_samples(const hr_stored_image *image, const hr_decode_request *request,
                              hr_rect window, hr_raster *raster)
{
    hr_png png;
    const uint8_t *filtered;
    hr_status status = judge(request, &png, &filtered);
    if (status) return status;
    /* A mapped file may have changed since its header was read. */
    if (png.width != image->width || png.height != image->height || png.samples != image->bands ||
        png.depth != 8 * (int)hr_item_size(image->dtype))
        return HR_EDATA;
    if (!filtered)
        status = inflate_rows(&png, window.y + window.height, false, request->arena, &filtered);
    if (status) return status;
    *raster = hr_raster_of(NULL, window.width, image->bands, image->dtype);
    uint8_t *pixels = hr_arena_alloc(request->arena, raster->down * window.height);
    raster->data = pixels;
    return pixels && hr_png_copy_window(&png, filtered, request, window, pixels) ? HR_OK
                                                                                 : HR_ENOMEM;
}

static hr_status read_stored(const hr_stored_image *image, const hr_decode_request *request,
                             hr_rect window, hr_raster *raster, hr_error *err)
{
    hr_arena mark = *request->arena;
    hr_status status = request->verify ? HR_EDATA : read_samples(image, request, window, raster);
    if (status != HR_EDATA) return status ? hr_no_memory(err) : HR_OK;
    hr_arena_rewind(request->arena, mark);
    return hr_libspng_read(image, request, window, raster, err);
}

static hr_bytes find_exif(hr_bytes file)
{
    hr_bytes exif = {0};
    for (size_t at = 8; at + 12 <= file.size && memcmp(file.data + at + 4, "IEND", 4) != 0;) {
        size_t size = hr_load_be32(file.data + at);
        if (size > file.size - at - 12) break;
        if (memcmp(file.data + at + 4, "eXIf", 4) == 0) exif = (hr_bytes){file.data + at + 8, size};
        at += size + 12;
    }
    return exif;
}

hr_status hr_png_describe(const hr_decode_request *request, hr_stored_image *image, hr_error *err)
{
    hr_png png;
    if (!hr_png_parse_header(request->file, &png)) {
        /* libspng refuses it too, and says why. */
        hr_image_source *source;
        hr_status status = hr_libspng_open(request, &source, &image->exif, err);
        return status ? status : hr_fail(err, HR_EDATA, "damaged PNG: it has no header");
    }
    image->width = png.width;
    image->height = png.height;
    image->bands = png.samples;
    image->dtype = png.depth == 16 ? HR_UINT16 : HR_UINT8;
    image->has_alpha = png.color_type & HR_PNG_ALPHA;
    image->model = png.color_type & HR_PNG_COLOR ? HR_MODEL_RGB : HR_MODEL_GREY;
    if (png.color_type & HR_PNG_INDEXED) image->model = HR_MODEL_PALETTE;
    image->read = read_stored;
    if (request->exif) image->exif = find_exif(request->file);
    return hr_image_check_size(request, png.width, png.height, err);
}
