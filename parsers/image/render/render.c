#include "parsers/image/render/render.h"

#include <string.h>

/* Larger images would leave the cache before their batch is read, so they go straight to memory. */
#define CACHED_BYTES (128 << 10)

static hr_axis whole_axis(int size)
{
    return (hr_axis){.span = size, .scaled = size, .count = size, .size = size};
}

hr_view hr_view_whole(int width, int height)
{
    return (hr_view){.x = whole_axis(width), .y = whole_axis(height)};
}

hr_scaling hr_plan_axis(const hr_view *view, const hr_axis *axis, int factor, int shift, int *from,
                        int *span)
{
    *from = axis->from + axis->first;
    *span = axis->count;
    if (axis->span == axis->scaled) return (hr_scaling){0};
    int start = axis->from + shift;
    hr_scaling scaling = {.interpolation = view->interpolation,
                          .start = (double)(start % factor) / factor,
                          .length = (double)axis->span / factor,
                          .scaled = axis->scaled,
                          .first = axis->first,
                          .count = axis->count};
    hr_scaling_measure(&scaling);
    *from = start / factor + scaling.from;
    *span = scaling.span;
    return scaling;
}

static bool has_four_taps(const hr_scaling *scaling)
{
    return scaling->count && scaling->interpolation == HR_BILINEAR && scaling->scale <= 2;
}

static bool suits_sweep(const hr_render *r, const hr_scaling *across, const hr_scaling *down)
{
    const hr_float_format *conversion = r->target.conversion;
    return r->kernels->sweep && r->planes == 3 && has_four_taps(across) && has_four_taps(down) &&
           !r->view.recolor && across->count == r->view.x.size && down->count == r->view.y.size &&
           (conversion ? conversion->channels_first : !r->target.planar);
}

static bool plan_window(hr_render *r, hr_grid grid, hr_arena *arena)
{
    hr_view *view = &r->view;
    hr_rect *w = &r->window;
    if (!view->x.count || !view->y.count) {
        /* All is padding, but the source is still read, since it may be bad. */
        view->x.count = view->x.before = view->y.count = view->y.before = 0;
        view->reversed = false;
        *w = (hr_rect){0, 0, 1, 1};
        return true;
    }
    hr_scaling across = hr_plan_axis(view, &view->x, grid.factor, grid.x_shift, &w->x, &w->width);
    hr_scaling down = hr_plan_axis(view, &view->y, grid.factor, grid.y_shift, &w->y, &w->height);
    if (view->reversed) w->x = 2 * view->x.from + view->x.span - w->x - w->width;
    if (suits_sweep(r, &across, &down)) {
        r->across.count = across.count;
        r->sweep = r->kernels->plan_sweep(&across, &down, view->mirrored, arena);
        return r->sweep != NULL;
    }
    if (across.count && !(hr_filter_init(&r->across, &across, arena) &&
                          r->kernels->prepare_across(&r->across, arena)))
        return false;
    return !down.count ||
           (hr_filter_init(&r->down, &down, arena) && r->kernels->prepare_down(&r->down, arena));
}

static bool allocate_lines(hr_render *r, hr_arena *arena)
{
    r->pitch = hr_round_up(r->window.width + 64, 64);
    r->kept_pitch = r->across.count ? (size_t)hr_round_up(r->across.count, 16) : r->pitch;
    r->ring_stride = (r->planes * r->kept_pitch + 63) / 64 * 64;
    int waiting = (r->across.count ? HR_STRIP_ROWS : 1) + r->down.taps, ring_rows = 1;
    while (ring_rows < HR_MIN(waiting, r->window.height)) ring_rows *= 2;
    r->ring_mask = ring_rows - 1;

    size_t strip_lines = r->across.count ? HR_MIN(HR_STRIP_ROWS, r->window.height) * r->planes : 0;
    r->strip = hr_arena_alloc(arena, strip_lines * r->pitch + r->across.taps);
    if (r->view.reversed && !(r->unreversed = hr_arena_alloc(arena, r->planes * r->pitch)))
        return false;
    if (r->sweep) return r->strip != NULL;
    r->ring = hr_arena_alloc(arena, ring_rows * r->ring_stride);
    r->line = hr_arena_alloc(arena, r->ring_stride);
    r->canvas = hr_arena_alloc(arena, (size_t)r->view.x.size * 3);
    r->pixels = hr_arena_alloc(arena, (size_t)r->view.x.size * 3);
    r->taps = hr_arena_alloc(arena, (r->down.taps + 3) * sizeof *r->taps);
    return r->strip && r->ring && r->line && r->canvas && r->pixels && r->taps;
}

/* Waiting for each row's memory would cost more than computing it, so the next is fetched. */
static void store_bytes(const hr_render *r, uint8_t *out, const uint8_t *in)
{
    size_t width = r->view.x.size;
    memcpy(out, in, width);
    for (size_t x = 0; r->target.planar && x < width; x += 64)
        __builtin_prefetch((const void *)((uintptr_t)out + r->row_step + x), 1);
}

/* Stores row `y` of the view, from planes as wide as it. A pitch of 0 repeats the first. */
static void store_row(const hr_render *r, int y, const uint8_t *planes, size_t pitch)
{
    const hr_float_format *conversion = r->target.conversion;
    size_t width = r->view.x.size, channels = r->target.channels, at = r->origin + y * r->row_step;
    size_t item = conversion ? hr_item_size(conversion->dtype) : 1;
    uint8_t *data = r->target.data;
    if (r->target.taker) {
        r->target.taker->take(r->target.taker, y, planes, pitch);
    } else if (channels == 1 || (conversion ? conversion->channels_first : r->target.planar)) {
        for (size_t c = 0; c < channels; c++, at += r->plane_step, planes += pitch) {
            if (conversion)
                r->kernels->to_float(data + at * item, conversion->dtype, planes, width,
                                     &conversion->by_channel[c], r->bypass_cache);
            else
                store_bytes(r, data + at, planes);
        }
    } else if (conversion) {
        r->kernels->merge(r->pixels, planes, pitch, width);
        r->kernels->to_float(data + at * 3 * item, conversion->dtype, r->pixels, width * 3,
                             &conversion->interleaved, r->bypass_cache);
    } else {
        r->kernels->merge(data + at * 3, planes, pitch, width);
    }
}

/* It leaves the canvas full of padding, among which the kept rows are then placed. */
static void store_padding_rows(const hr_render *r)
{
    const hr_axis *y = &r->view.y;
    size_t width = r->view.x.size;
    for (size_t c = 0; c < 3; c++) memset(r->canvas + c * width, r->view.fill[c], width);
    for (int row = 0; row < y->before; row++) store_row(r, row, r->canvas, width);
    for (int row = y->before + y->count; row < y->size; row++) store_row(r, row, r->canvas, width);
}

static void locate_in_target(hr_render *r)
{
    const hr_target *target = &r->target;
    r->row_step = target->width ? target->width : r->view.x.size;
    r->plane_step = r->row_step * (target->width ? target->height : r->view.y.size);
    r->origin = target->top * r->row_step + target->left;
}

static bool worth_bypassing_cache(const hr_render *r)
{
    const hr_float_format *conversion = r->target.conversion;
    if (!r->target.read_later || !conversion) return false;
    size_t item = hr_item_size(conversion->dtype);
    size_t in_pixels = r->origin | r->row_step | (size_t)r->view.x.size;
    return ((uintptr_t)r->target.data | in_pixels * item) % 64 == 0 &&
           r->plane_step * r->target.channels * item > CACHED_BYTES;
}

bool hr_render_init(hr_render *render, const hr_image_kernels *kernels, const hr_view *view,
                    hr_grid grid, int planes, hr_target target, hr_arena *arena)
{
    *render = (hr_render){.planes = planes, .kernels = kernels, .view = *view, .target = target};
    if (!plan_window(render, grid, arena) || !allocate_lines(render, arena)) return false;
    locate_in_target(render);
    render->bypass_cache = worth_bypassing_cache(render);
    if (!render->sweep) store_padding_rows(render);
    return true;
}

static uint8_t *ring_row(const hr_render *r, int row)
{
    return r->ring + (row & r->ring_mask) * r->ring_stride;
}

static void resample_strip(hr_render *r)
{
    const uint8_t *in[HR_STRIP_ROWS * 3];
    uint8_t *out[HR_STRIP_ROWS * 3];
    int count = 0;
    for (int row = r->resampled; row < r->delivered; row++) {
        for (int c = 0; c < r->planes; c++, count++) {
            in[count] = r->strip + count * r->pitch;
            out[count] = ring_row(r, row) + c * r->kept_pitch;
        }
    }
    /* Kernels take lines in fours, so the first is done again. */
    for (; count % 4; count++) {
        in[count] = in[0];
        out[count] = out[0];
    }
    r->across.across(&r->across, out, in, count);
}

/* Kept row `y`, or NULL while a row that it needs is still to come. */
static uint8_t *kept_row(const hr_render *r, int y)
{
    if (!r->down.count) return y < r->resampled ? ring_row(r, y) : NULL;
    int start = r->down.starts[y], length = r->down.lengths[y];
    if (start + length > r->resampled) return NULL;
    for (int t = 0; t < hr_round_up(length, 4); t++)
        r->taps[t] = ring_row(r, start + HR_MIN(t, length - 1));
    r->kernels->down(&r->down, y, r->line, r->taps, r->ring_stride);
    return r->line;
}

void hr_recolor_row(const hr_recolor *recolor, uint8_t *row, size_t pitch, int planes, size_t count)
{
    if (!recolor) return;
    hr_recolor_row(recolor->earlier, row, pitch, planes, count);
    recolor->apply(recolor, row, pitch, planes, count);
}

static void place_row(const hr_render *r, int y, uint8_t *planes)
{
    const hr_axis *x = &r->view.x;
    if (r->view.recolor)
        hr_recolor_row(r->view.recolor, planes, r->kept_pitch, r->planes, x->count);
    size_t pitch = r->planes == 1 ? 0 : r->kept_pitch;
    if (!r->view.mirrored && x->count == x->size) {
        store_row(r, y, planes, pitch);
        return;
    }
    for (int c = 0; c < r->target.channels; c++) {
        uint8_t *out = r->canvas + (size_t)c * x->size + x->before;
        if (r->view.mirrored)
            r->kernels->reverse(out, planes + c * pitch, x->count);
        else
            memcpy(out, planes + c * pitch, x->count);
    }
    store_row(r, y, r->canvas, x->size);
}

static uint8_t *strip_row(const hr_render *r)
{
    return r->strip + (size_t)(r->delivered - r->resampled) * r->planes * r->pitch;
}

uint8_t *hr_render_row(hr_render *r)
{
    if (!r->across.count) return ring_row(r, r->delivered);
    return r->unreversed ? r->unreversed : strip_row(r);
}

static void finish_rows(hr_render *r)
{
    if (r->across.count) resample_strip(r);
    r->resampled = r->delivered;
    for (; r->finished < r->view.y.count; r->finished++) {
        uint8_t *planes = kept_row(r, r->finished);
        if (!planes) break;
        place_row(r, hr_placed_row(&r->view, r->finished), planes);
    }
}

void hr_render_commit(hr_render *r)
{
    /* A mirror image's weights may differ in their last bit, so the pixels are turned round. */
    for (int c = 0; r->unreversed && c < r->planes; c++)
        r->kernels->reverse(strip_row(r) + c * r->pitch, r->unreversed + c * r->pitch,
                            r->window.width);
    bool last = ++r->delivered == r->window.height;
    if (r->across.count && !last && r->delivered - r->resampled < HR_STRIP_ROWS) return;
    if (r->sweep)
        r->kernels->sweep(r);
    else
        finish_rows(r);
    if (last && r->bypass_cache) r->kernels->fence();
}

void hr_render_pixels(hr_render *r, const uint8_t *pixels)
{
    if (r->planes == 1)
        memcpy(hr_render_row(r), pixels, r->window.width);
    else
        r->kernels->split(hr_render_row(r), r->pitch, pixels, r->window.width);
    hr_render_commit(r);
}

void hr_render_rewind(hr_render *r)
{
    r->kernels->fence();
    r->delivered = r->resampled = r->finished = 0;
}
