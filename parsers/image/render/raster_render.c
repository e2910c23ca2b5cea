#include "parsers/image/render/raster_render.h"

#include <string.h>

static bool plan_axis(hr_raster_axis *plan, const hr_view *view, const hr_axis *axis,
                      hr_dtype dtype, int *from, int *span, hr_arena *arena)
{
    hr_scaling scaling = hr_plan_axis(view, axis, 1, 0, from, span);
    if (!scaling.count) return true;
    hr_filter *filter = &plan->filter;
    if (!hr_filter_init(filter, &scaling, arena)) return false;
    if (view->interpolation == HR_NEAREST) return true;
    size_t count = (size_t)filter->count * filter->taps;
    plan->weights = hr_arena_alloc(arena, count * sizeof *plan->weights);
    if (!plan->weights) return false;
    /* Bytes keep their rounded weights, with which no sum is rounded. So each band comes out as it
     * would from the kernels. */
    if (dtype == HR_UINT8)
        for (size_t i = 0; i < count; i++)
            plan->weights[i] = (double)filter->weights[i] / (1 << HR_WEIGHT_BITS);
    else
        hr_filter_exact_weights(filter, &scaling, plan->weights);
    return true;
}

bool hr_raster_render_init(hr_raster_render *r, const hr_view *view, hr_dtype dtype,
                           hr_arena *arena)
{
    *r = (hr_raster_render){.view = *view, .window = {0, 0, 1, 1}};
    if (!view->x.count || !view->y.count) {
        /* All is padding, but the source is still read, since it may be bad. */
        r->view.y.count = 0;
        return true;
    }
    hr_rect *w = &r->window;
    if (!plan_axis(&r->across, view, &view->x, dtype, &w->x, &w->width, arena) ||
        !plan_axis(&r->down, view, &view->y, dtype, &w->y, &w->height, arena))
        return false;
    if (view->reversed) w->x = 2 * view->x.from + view->x.span - w->x - w->width;
    return true;
}

typedef struct raster_pass {
    const hr_raster_render *plan;
    hr_raster pixels;
    hr_target target;
    size_t pixel_bytes;
    size_t samples;  /* of a kept row */
    uint8_t *line;   /* a kept row, as stored */
    uint8_t *canvas; /* a row of the target, as stored */
    double *values;  /* a row of the window or of the target */
    double *sums;    /* a kept row, or one band of the target's */
    double *ring;    /* the rows that the filter down reads, resampled across */
    int loaded;      /* the rows of the window that have been in the ring */
} raster_pass;

/* ---- Resampling ---- */

HR_INLINE void copy_sized(uint8_t *out, hr_raster row, const int *columns, int count, size_t size)
{
    for (int x = 0; x < count; x++)
        memcpy(out + x * size, row.data + (columns ? columns[x] : x) * row.right, size);
}

/* Those of `columns`, or else the first. A size that is known makes each copy one move. */
static void copy_pixels(uint8_t *out, hr_raster row, const int *columns, int count, size_t size)
{
    if (!columns && row.right == (ptrdiff_t)size)
        memcpy(out, row.data, count * size);
    else if (size == 2)
        copy_sized(out, row, columns, count, 2);
    else if (size == 4)
        copy_sized(out, row, columns, count, 4);
    else
        copy_sized(out, row, columns, count, size);
}

static hr_raster line_of(const raster_pass *p)
{
    return hr_raster_of(p->line, 0, p->pixels.bands, p->pixels.dtype);
}

/* Frozen: the taps are added in order, and the sum is rounded to the type after each axis. */
static hr_raster resample_across(const raster_pass *p, int y)
{
    const hr_raster_axis *across = &p->plan->across;
    const hr_filter *filter = &across->filter;
    hr_raster row = hr_raster_at(p->pixels, 0, y);
    if (!filter->count) return row;
    if (!across->weights) {
        copy_pixels(p->line, row, filter->starts, filter->count, p->pixel_bytes);
        return line_of(p);
    }
    hr_raster_load(row, p->plan->window.width, p->values);
    size_t bands = row.bands;
    for (int x = 0; x < filter->count; x++) {
        const double *weights = across->weights + (size_t)x * filter->taps;
        const double *in = p->values + filter->starts[x] * bands;
        for (size_t band = 0; band < bands; band++) {
            double sum = 0;
            for (int t = 0; t < filter->lengths[x]; t++) sum += in[t * bands + band] * weights[t];
            p->sums[x * bands + band] = sum;
        }
    }
    hr_raster_store(p->sums, p->samples, row.dtype, p->line);
    return line_of(p);
}

static double *ring_row(const raster_pass *p, int y)
{
    return p->ring + y % p->plan->down.filter.taps * p->samples;
}

/* Rows must be asked for in order. */
static hr_raster kept_row(raster_pass *p, int y)
{
    const hr_raster_axis *down = &p->plan->down;
    if (!down->weights) return resample_across(p, down->filter.count ? down->filter.starts[y] : y);
    int start = down->filter.starts[y], length = down->filter.lengths[y];
    for (; p->loaded < start + length; p->loaded++)
        hr_raster_load(resample_across(p, p->loaded), p->plan->view.x.count,
                       ring_row(p, p->loaded));
    double *restrict sums = p->sums;
    memset(sums, 0, p->samples * sizeof *sums);
    for (int t = 0; t < length; t++) {
        const double *in = ring_row(p, start + t);
        double weight = down->weights[(size_t)y * down->filter.taps + t];
        for (size_t i = 0; i < p->samples; i++) sums[i] += in[i] * weight;
    }
    hr_raster_store(sums, p->samples, p->pixels.dtype, p->line);
    return line_of(p);
}

/* ---- Storing ---- */

/* Frozen: one multiplication and one addition in float32, as for bytes. */
static void convert_band(double *out, size_t step, const double *in, size_t bands, size_t count,
                         hr_band_scale by)
{
    for (size_t x = 0; x < count; x++) out[x * step] = (float)in[x * bands] * by.scale + by.bias;
}

/* From a whole row of the stored type. */
static void store_row(const raster_pass *p, int y, const uint8_t *row)
{
    const hr_float_format *conversion = p->target.conversion;
    size_t width = p->plan->view.x.size, height = p->plan->view.y.size, bands = p->pixels.bands;
    uint8_t *data = p->target.data;
    if (!conversion) {
        memcpy(data + y * width * p->pixel_bytes, row, width * p->pixel_bytes);
        return;
    }
    hr_raster_load(hr_raster_of(row, 0, (int)bands, p->pixels.dtype), (int)width, p->values);
    size_t line_bytes = width * hr_item_size(conversion->dtype);
    if (!conversion->channels_first) {
        for (size_t c = 0; c < bands; c++)
            convert_band(p->values + c, bands, p->values + c, bands, width, conversion->by_band[c]);
        hr_raster_store(p->values, width * bands, conversion->dtype, data + y * line_bytes * bands);
        return;
    }
    for (size_t c = 0; c < bands; c++) {
        convert_band(p->sums, 1, p->values + c, bands, width, conversion->by_band[c]);
        hr_raster_store(p->sums, width, conversion->dtype, data + (c * height + y) * line_bytes);
    }
}

static void place_row(const raster_pass *p, int y, hr_raster row)
{
    const hr_view *view = &p->plan->view;
    if (view->mirrored) {
        row = hr_raster_at(row, view->x.count - 1, 0);
        row.right = -row.right;
    }
    copy_pixels(p->canvas + view->x.before * p->pixel_bytes, row, NULL, view->x.count,
                p->pixel_bytes);
    store_row(p, hr_placed_row(view, y), p->canvas);
}

static void store_padding(const raster_pass *p)
{
    const hr_view *view = &p->plan->view;
    size_t samples = (size_t)view->x.size * p->pixels.bands;
    for (size_t i = 0; i < samples; i++) p->values[i] = view->fill[i % p->pixels.bands % 3];
    hr_raster_store(p->values, samples, p->pixels.dtype, p->canvas);
    for (int y = 0; y < view->y.size; y++)
        if (y < view->y.before || y >= view->y.before + view->y.count) store_row(p, y, p->canvas);
}

static bool allocate_lines(raster_pass *p, hr_arena *arena)
{
    const hr_raster_render *plan = p->plan;
    size_t bands = p->pixels.bands, width = plan->view.x.size;
    size_t longest = HR_MAX(width, (size_t)plan->window.width);
    size_t ring_rows = plan->down.weights ? plan->down.filter.taps : 0;
    p->line = hr_arena_alloc(arena, width * p->pixel_bytes);
    p->canvas = hr_arena_alloc(arena, width * p->pixel_bytes);
    p->values = hr_arena_alloc(arena, longest * bands * sizeof(double));
    p->sums = hr_arena_alloc(arena, width * bands * sizeof(double));
    p->ring = hr_arena_alloc(arena, ring_rows * p->samples * sizeof(double));
    return p->line && p->canvas && p->values && p->sums && p->ring;
}

bool hr_raster_render_run(const hr_raster_render *render, hr_raster pixels, hr_target target,
                          hr_arena *arena)
{
    const hr_view *view = &render->view;
    if (view->reversed) {
        pixels = hr_raster_at(pixels, render->window.width - 1, 0);
        pixels.right = -pixels.right;
    }
    raster_pass pass = {.plan = render,
                        .pixels = pixels,
                        .target = target,
                        .pixel_bytes = pixels.bands * hr_item_size(pixels.dtype),
                        .samples = (size_t)view->x.count * pixels.bands};
    if (!allocate_lines(&pass, arena)) return false;
    store_padding(&pass);
    for (int y = 0; y < view->y.count; y++) place_row(&pass, y, kept_row(&pass, y));
    return true;
}
