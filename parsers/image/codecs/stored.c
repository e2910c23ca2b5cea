#include "parsers/image/codecs/stored.h"

#include "core/notes/notes.h"

void hr_stored_take_palette(hr_stored_image *image, int colors)
{
    /* Formats that have no grey store it as a palette in which each colour is its own index. */
    bool is_grey = true;
    for (int i = 0; i < colors * 3; i++) is_grey &= image->palette[i / 3][i % 3] == i / 3;
    image->model = is_grey ? HR_MODEL_GREY : HR_MODEL_PALETTE;
}

void hr_unpack_samples(uint8_t *out, size_t step, const uint8_t *row, int bits, size_t first,
                       size_t count)
{
    for (size_t i = 0, bit = first * bits; i < count; i++, bit += bits) {
        const uint8_t *at = row + bit / 8;
        size_t end = bit % 8 + bits;
        unsigned pair = at[0] << 8 | (end > 8 ? at[1] : 0);
        out[i * step] = (uint8_t)(pair >> (16 - end) & ((1u << bits) - 1));
    }
}

int hr_stored_channels(const hr_stored_image *image, bool mask)
{
    return image->model == HR_MODEL_PALETTE && !mask ? 3 : image->bands;
}

int hr_stored_orientation(const hr_stored_image *image)
{
    return image->orientation ? image->orientation : hr_exif_orientation(image->exif);
}

/* ---- What is refused, and what is lost ---- */

static int color_bands(hr_color_model model)
{
    if (model == HR_MODEL_CMYK) return 4;
    return model == HR_MODEL_RGB || model == HR_MODEL_PREMULTIPLIED ? 3 : 1;
}

static hr_status check_channels(const hr_stored_image *image, const hr_decode_request *request,
                                hr_error *err)
{
    int channels = hr_stored_channels(image, request->mask);
    if (request->kept_channels) {
        if (channels == request->kept_channels) return HR_OK;
        return hr_fail(err, HR_EDATA,
                       "the image has %d channel%s, but channels=keep needs the %d of the first "
                       "image in all",
                       channels, channels == 1 ? "" : "s", request->kept_channels);
    }
    if (request->mask) {
        if (image->bands == 1) return HR_OK;
        return hr_fail(err, HR_EDATA,
                       "a mask must have a palette or be grey; channels=keep reads its %d channels",
                       image->bands);
    }
    bool keeps_depth = request->kept_dtype && image->dtype != HR_UINT8;
    if (image->model == HR_MODEL_UNKNOWN || (image->model == HR_MODEL_CMYK && keeps_depth))
        return hr_fail(err, HR_EDATA,
                       "its colours cannot be made RGB; channels=keep reads them as stored");
    if (image->bands > color_bands(image->model) + image->has_alpha)
        hr_note(request->notes, "an image has more bands than its grey or its colours, and those "
                                "are dropped; decode_image(channels=keep) keeps all");
    return HR_OK;
}

static hr_status check_dtype(const hr_stored_image *image, const hr_decode_request *request,
                             hr_error *err)
{
    if (image->dtype == (request->kept_dtype ? request->kept_dtype : HR_UINT8)) return HR_OK;
    if (request->kept_dtype)
        return hr_fail(err, HR_EDATA,
                       "the image is %s, but dtype=keep needs the %s of the first image in all",
                       hr_dtype_name(image->dtype), hr_dtype_name(request->kept_dtype));
    if (request->mask)
        hr_note(request->notes, "a mask is not uint8, so values outside 0 to 255 become 255; "
                                "decode_mask(dtype=keep) keeps them");
    else if (image->dtype == HR_UINT16)
        hr_note(request->notes, "an image has more than 8 bits a sample, and only the highest 8 "
                                "are read; decode_image(dtype=keep) keeps all");
    else
        hr_note(request->notes,
                "an image holds floats, or signed or large integers, which are cut to whole "
                "numbers from 0 to 255; decode_image(dtype=keep) keeps their values");
    return HR_OK;
}

/* Pillow inverts only grey of up to 8 bits, and dtype=keep leaves whole bytes as they are stored.
 */
static bool is_inverted(const hr_stored_image *image, const hr_decode_request *request)
{
    return image->zero_is_white && image->dtype == HR_UINT8 && !request->mask &&
           (image->bits || !request->kept_dtype);
}

hr_status hr_stored_check(const hr_stored_image *image, const hr_decode_request *request,
                          hr_error *err)
{
    hr_status status = check_channels(image, request, err);
    if (!status) status = check_dtype(image, request, err);
    if (status) return status;
    if (image->zero_is_white && !request->mask && !is_inverted(image, request))
        hr_note(request->notes, "an image stores white as 0, and is not inverted, so it is the "
                                "negative of what a viewer shows");
    if (image->has_more_frames)
        hr_note(request->notes, "an image has several pages or frames, and only the first is "
                                "read; to read the others, save each as a file of its own");
    return HR_OK;
}

/* ---- From stored samples to the pixels that are wanted ---- */

typedef struct stored_source {
    hr_image_source base;
    hr_stored_image image;
    hr_decode_request request;
    hr_orientation turn;
    hr_color_model model; /* that is converted to RGB, or one that needs no conversion */
    int used_bands;
    bool maps_levels;
} stored_source;

static hr_status read_upright(const stored_source *source, hr_rect window, hr_raster *raster,
                              hr_error *err)
{
    hr_size size = {source->base.width, source->base.height};
    hr_status status =
        source->image.read(&source->image, &source->request,
                           hr_stored_window(source->turn, size, window), raster, err);
    if (status) return status;
    *raster = hr_upright_raster(source->turn, *raster, (hr_size){window.width, window.height});
    raster->bands = source->used_bands;
    return HR_OK;
}

/* The memory and the table that converting rows of one width needs. */
typedef struct converter {
    const stored_source *source;
    int width;
    double *values;
    uint8_t *bytes;
    uint8_t levels[256];
} converter;

static bool converter_init(converter *c, const stored_source *source, int width)
{
    size_t samples = (size_t)width * source->used_bands;
    *c = (converter){.source = source, .width = width};
    c->values = hr_arena_alloc(source->request.arena, samples * sizeof *c->values);
    c->bytes = hr_arena_alloc(source->request.arena, samples);
    const hr_stored_image *image = &source->image;
    int white = image->bits ? (1 << image->bits) - 1 : 255;
    for (int i = 0; source->maps_levels && i <= white; i++)
        c->levels[i] = (uint8_t)((image->zero_is_white ? white - i : i) * 255 / white);
    return c->values && c->bytes;
}

static void narrow(const converter *c, hr_raster row)
{
    const stored_source *source = c->source;
    size_t count = (size_t)c->width * row.bands;
    hr_raster_load(row, c->width, c->values);
    bool mask = source->request.mask;
    int bits = source->image.bits ? source->image.bits : 16;
    double scale = row.dtype == HR_UINT16 && !mask ? 256.0 / (1 << bits) : 1;
    double if_negative = mask ? 255 : 0;
    for (size_t i = 0; i < count; i++) {
        double value = c->values[i] * scale;
        c->bytes[i] = (uint8_t)(value >= 0 ? HR_MIN(value, 255) : if_negative);
    }
}

static void map_levels(const converter *c, hr_raster row)
{
    uint8_t *out = c->bytes;
    for (int x = 0; x < c->width; x++)
        for (int band = 0; band < row.bands; band++)
            *out++ = c->levels[row.data[x * row.right + band]];
}

/* Frozen: the rounding of these two is Pillow's. */
static uint8_t uncovered(int ink, int black)
{
    int covered = ink * (255 - black) + 128;
    return (uint8_t)(255 - black - ((covered + (covered >> 8)) >> 8));
}

static uint8_t without_alpha(int level, int alpha)
{
    return alpha ? (uint8_t)HR_MIN(level * 255 / alpha, 255) : 0;
}

/* Takes the bands as they are. One band fills all. */
static void copy_bands(hr_raster row, int width, int planes, uint8_t *out)
{
    size_t item = hr_item_size(row.dtype);
    for (int x = 0; x < width; x++)
        for (int c = 0; c < planes; c++, out += item)
            memcpy(out, row.data + x * row.right + (row.bands == 1 ? 0 : c * item), item);
}

/* Returns the row's pixels, which may be in `out`. */
static const uint8_t *convert_row(const converter *c, hr_raster row, uint8_t *out)
{
    const stored_source *source = c->source;
    if (row.dtype != source->base.dtype || source->maps_levels) {
        (source->maps_levels ? map_levels : narrow)(c, row);
        row = hr_raster_of(c->bytes, c->width, row.bands, HR_UINT8);
    }
    int planes = source->base.planes;
    const uint8_t *in = row.data;
    switch (source->model) {
    case HR_MODEL_PALETTE:
        for (ptrdiff_t x = 0; x < c->width; x++)
            memcpy(out + x * 3, source->image.palette[in[x * row.right]], 3);
        return out;
    case HR_MODEL_CMYK:
        for (ptrdiff_t x = 0; x < c->width; x++)
            for (int i = 0; i < 3; i++)
                out[x * 3 + i] = uncovered(in[x * row.right + i], in[x * row.right + 3]);
        return out;
    case HR_MODEL_PREMULTIPLIED:
        for (ptrdiff_t x = 0; x < c->width; x++)
            for (int i = 0; i < 3; i++)
                out[x * 3 + i] = without_alpha(in[x * row.right + i], in[x * row.right + 3]);
        return out;
    default:
        if (row.bands == planes && row.right == planes * (ptrdiff_t)hr_item_size(row.dtype))
            return in;
        copy_bands(row, c->width, planes, out);
        return out;
    }
}

static hr_status read_plain(hr_image_source *base, int factor, hr_render *render, hr_error *err)
{
    (void)factor;
    const stored_source *source = (stored_source *)base;
    hr_rect window = render->window;
    hr_raster stored;
    hr_status status = read_upright(source, window, &stored, err);
    if (status) return status;
    converter c;
    uint8_t *row = hr_arena_alloc(source->request.arena, (size_t)window.width * base->planes);
    if (!converter_init(&c, source, window.width) || !row) return hr_no_memory(err);
    for (int y = 0; y < window.height; y++)
        hr_render_pixels(render, convert_row(&c, hr_raster_at(stored, 0, y), row));
    return HR_OK;
}

static hr_status read_raster(hr_image_source *base, hr_rect window, hr_raster *raster,
                             hr_error *err)
{
    const stored_source *source = (stored_source *)base;
    hr_status status = read_upright(source, window, raster, err);
    if (status) return status;
    if (raster->dtype == base->dtype && raster->bands == base->planes && !source->maps_levels)
        return HR_OK;
    hr_raster stored = *raster;
    *raster = hr_raster_of(NULL, window.width, base->planes, base->dtype);
    uint8_t *pixels = hr_arena_alloc(source->request.arena, raster->down * window.height);
    converter c;
    if (!converter_init(&c, source, window.width) || !pixels) return hr_no_memory(err);
    raster->data = pixels;
    for (int y = 0; y < window.height; y++, pixels += raster->down)
        memmove(pixels, convert_row(&c, hr_raster_at(stored, 0, y), pixels), raster->down);
    return HR_OK;
}

static void choose_conversion(stored_source *source)
{
    const hr_stored_image *image = &source->image;
    const hr_decode_request *request = &source->request;
    hr_image_source *base = &source->base;
    base->dtype = request->kept_dtype ? request->kept_dtype : HR_UINT8;
    bool has_colors = image->model == HR_MODEL_PALETTE && !request->mask;
    source->maps_levels = image->dtype == HR_UINT8 && !request->mask && !has_colors &&
                          (image->bits || is_inverted(image, request));
    source->model = image->model;
    if (request->mask || (request->kept_channels && !has_colors)) {
        source->model = HR_MODEL_UNKNOWN;
        source->used_bands = base->planes = image->bands;
        return;
    }
    if (source->model == HR_MODEL_PREMULTIPLIED && base->dtype != HR_UINT8)
        source->model = HR_MODEL_RGB;
    source->used_bands = source->model == HR_MODEL_PREMULTIPLIED ? 4 : color_bands(source->model);
    /* The render spreads one plane of bytes over three channels by itself. */
    base->planes = source->model == HR_MODEL_GREY && base->dtype == HR_UINT8 ? 1 : 3;
}

hr_image_source *hr_stored_source(const hr_stored_image *image, const hr_decode_request *request)
{
    stored_source *source = hr_arena_alloc(request->arena, sizeof *source);
    if (!source) return NULL;
    hr_orientation turn = hr_orientation_of(hr_stored_orientation(image));
    *source = (stored_source){.base = {.width = turn.transposed ? image->height : image->width,
                                       .height = turn.transposed ? image->width : image->height,
                                       .max_factor = 1},
                              .image = *image,
                              .request = *request,
                              .turn = turn};
    hr_image_source *base = &source->base;
    /* Coordinates refer to the image as other programs show it, so a turn that they make too is no
     * part of its transform. */
    if (!image->orientation) {
        base->transposed = turn.transposed;
        base->x_from_end = turn.x_from_end;
        base->y_from_end = turn.y_from_end;
    }
    choose_conversion(source);
    if (hr_is_plain_pixel(base->dtype, base->planes))
        base->read = read_plain;
    else
        base->read_raster = read_raster;
    return base;
}
