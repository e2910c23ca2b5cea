#include "parsers/image/picture.h"

#include "parsers/image/rasters.h"

#include <string.h>

/* Rows are prefetched two strips before they are needed. */
#define ROWS_AHEAD (2 * HR_STRIP_ROWS)
/* Frozen: the order of the axes changes rounding. An image so many times taller than wide is
 * shortened first, as in Pillow, since widening it first could cost far more than the job. */
#define SLIVER_RATIO 100

typedef struct pixel_source {
    hr_image_source base;
    const uint8_t *pixels;
} pixel_source;

static hr_status read_pixels(hr_image_source *source, int factor, hr_render *render, hr_error *err)
{
    (void)factor, (void)err;
    const uint8_t *pixels = ((pixel_source *)source)->pixels;
    hr_rect window = render->window;
    size_t stride = (size_t)source->width * source->planes;
    const uint8_t *row = pixels + window.y * stride + (size_t)window.x * source->planes;
    for (int y = 0; y < window.height; y++, row += stride) {
        /* Cached images come from memory, in rows too short for the processor to foresee. */
        for (int x = 0; y + ROWS_AHEAD < window.height && x < window.width * source->planes;
             x += 64)
            __builtin_prefetch(row + ROWS_AHEAD * stride + x, 0, 2);
        hr_render_pixels(render, row);
    }
    return HR_OK;
}

hr_image_source *hr_pixel_source(const uint8_t *pixels, int width, int height, int planes,
                                 hr_arena *arena)
{
    pixel_source *source = hr_arena_alloc(arena, sizeof *source);
    if (!source) return NULL;
    *source = (pixel_source){
        {.width = width, .height = height, .planes = planes, .max_factor = 1, .read = read_pixels},
        pixels};
    return &source->base;
}

void hr_picture_show(hr_picture *picture, hr_image_source *source)
{
    picture->source = source;
    picture->flat = NULL;
    picture->view = hr_view_whole(source->width, source->height);
}

void hr_picture_start(hr_picture *picture, hr_image_source *source)
{
    hr_picture_show(picture, source);
    if (!picture->transform) return;
    hr_size stored = {source->width, source->height};
    if (source->transposed) stored = (hr_size){source->height, source->width};
    *picture->transform = hr_transform_identity(stored);
    if (source->transposed) hr_transform_transpose(picture->transform);
    hr_transform_flip(picture->transform, source->x_from_end, source->y_from_end);
}

static void crop_axis(hr_axis *axis, int start, int size, bool mirrored)
{
    int low = HR_MAX(axis->before, start), high = HR_MIN(axis->before + axis->count, start + size);
    if (low < high) {
        axis->first += mirrored ? axis->before + axis->count - high : low - axis->before;
        axis->count = high - low;
        axis->before = low - start;
    } else {
        axis->count = axis->before = 0;
    }
    axis->size = size;
}

void hr_picture_crop(hr_picture *picture, hr_rect window)
{
    crop_axis(&picture->view.x, window.x, window.width, picture->view.mirrored);
    crop_axis(&picture->view.y, window.y, window.height, picture->view.upside_down);
    if (picture->transform)
        hr_transform_crop(picture->transform, window.x, window.y,
                          (hr_size){window.width, window.height});
}

static bool has_padding(const hr_view *view)
{
    return view->x.count < view->x.size || view->y.count < view->y.size;
}

hr_status hr_picture_pad(hr_picture *picture, hr_rect window, const uint8_t fill[3], hr_error *err)
{
    hr_view *view = &picture->view;
    bool pads = window.x < 0 || window.x + window.width > view->x.size || window.y < 0 ||
                window.y + window.height > view->y.size;
    if (pads && memcmp(view->fill, fill, sizeof view->fill) != 0) {
        /* A view has padding of one colour only. */
        uint8_t *pixels;
        hr_status status = has_padding(view) ? hr_picture_flatten(picture, &pixels, err) : HR_OK;
        if (status) return status;
        memcpy(view->fill, fill, sizeof view->fill);
    }
    hr_picture_crop(picture, window);
    return HR_OK;
}

void hr_picture_turn_upside_down(hr_picture *picture)
{
    hr_axis *y = &picture->view.y;
    y->before = y->size - y->before - y->count;
    picture->view.upside_down = !picture->view.upside_down;
    if (picture->transform) hr_transform_flip(picture->transform, false, true);
}

void hr_picture_mirror(hr_picture *picture)
{
    hr_axis *x = &picture->view.x;
    x->before = x->size - x->before - x->count;
    picture->view.mirrored = !picture->view.mirrored;
    if (picture->transform) hr_transform_flip(picture->transform, true, false);
}

static bool is_piece_of_source(const hr_axis *axis)
{
    return axis->span == axis->scaled && axis->count == axis->size;
}

static void resize_axis(hr_axis *axis, int size)
{
    *axis = (hr_axis){.from = axis->from + axis->first,
                      .span = axis->count,
                      .scaled = size,
                      .count = size,
                      .size = size};
}

static hr_status resize_once(hr_picture *picture, int width, int height,
                             hr_interpolation interpolation, hr_error *err)
{
    hr_view *view = &picture->view;
    if (width == view->x.size && height == view->y.size) return HR_OK;
    if (view->upside_down || view->recolor || !is_piece_of_source(&view->x) ||
        !is_piece_of_source(&view->y)) {
        uint8_t *pixels;
        hr_status status = hr_picture_flatten(picture, &pixels, err);
        if (status) return status;
    }
    view->reversed = view->mirrored && width != view->x.size;
    if (view->reversed) view->mirrored = false;
    resize_axis(&view->x, width);
    resize_axis(&view->y, height);
    view->interpolation = interpolation;
    return HR_OK;
}

hr_status hr_picture_resize(hr_picture *picture, int width, int height,
                            hr_interpolation interpolation, hr_error *err)
{
    if (picture->transform) hr_transform_resize(picture->transform, (hr_size){width, height});
    int old_width = hr_picture_width(picture), old_height = hr_picture_height(picture);
    if (old_height > (int64_t)SLIVER_RATIO * old_width && height < old_height &&
        interpolation != HR_NEAREST) {
        hr_status status = resize_once(picture, old_width, height, interpolation, err);
        if (status) return status;
    }
    return resize_once(picture, width, height, interpolation, err);
}

hr_status hr_picture_recolor(hr_picture *picture, hr_recolor *recolor, hr_error *err)
{
    (void)err;
    hr_view *view = &picture->view;
    /* The padding so far must change too, unlike any that comes later. One channel may yet become
     * three, so all its levels do. */
    if (has_padding(view)) {
        uint8_t row[3][128] = {{view->fill[0]}, {view->fill[1]}, {view->fill[2]}};
        recolor->apply(recolor, (uint8_t *)row, sizeof row[0], 3, 1);
        for (int c = 0; c < 3; c++) view->fill[c] = row[c][0];
    }
    recolor->earlier = view->recolor;
    view->recolor = recolor;
    return HR_OK;
}

static bool shows_all(const hr_axis *axis, int size)
{
    return is_piece_of_source(axis) && axis->size == size;
}

hr_status hr_picture_flatten(hr_picture *picture, uint8_t **pixels, hr_error *err)
{
    const hr_view *view = &picture->view;
    *pixels = picture->flat;
    if (*pixels && picture->source->planes == picture->channels && !view->mirrored &&
        !view->upside_down && !view->recolor && shows_all(&view->x, picture->source->width) &&
        shows_all(&view->y, picture->source->height))
        return HR_OK;
    int width = hr_picture_width(picture), height = hr_picture_height(picture);
    hr_dtype dtype = picture->source->read_raster ? picture->source->dtype : HR_UINT8;
    hr_raster raster = hr_raster_of(NULL, width, picture->channels, dtype);
    raster.data = *pixels = hr_arena_alloc(picture->arena, raster.down * height);
    hr_image_source *flat = hr_raster_source(raster, width, height, picture->arena);
    if (!*pixels || !flat) return hr_no_memory(err);
    hr_status status =
        hr_picture_render(picture, (hr_target){.data = *pixels, .channels = flat->planes}, err);
    if (status) return status;
    hr_picture_show(picture, flat);
    picture->flat = *pixels;
    return HR_OK;
}

/* The coarsest that still has a pixel for each resampled one. Frozen: the pixels of fast=true
 * depend on this choice. */
static hr_grid choose_grid(const hr_image_source *source, const hr_view *view)
{
    int factor = view->interpolation == HR_NEAREST || view->reversed ? 1 : source->max_factor;
    while (factor > 1 &&
           (view->x.span < view->x.scaled * factor || view->y.span < view->y.scaled * factor))
        factor /= 2;
    return (hr_grid){factor, source->x_from_end ? -source->width & (factor - 1) : 0,
                     source->y_from_end ? -source->height & (factor - 1) : 0};
}

hr_status hr_picture_render(const hr_picture *picture, hr_target target, hr_error *err)
{
    hr_image_source *source = picture->source;
    if (source->read_raster) return hr_raster_picture_render(picture, target, err);
    hr_grid grid = choose_grid(source, &picture->view);
    hr_render render;
    if (!hr_render_init(&render, picture->kernels, &picture->view, grid, source->planes, target,
                        picture->arena))
        return hr_no_memory(err);
    return source->read(source, grid.factor, &render, err);
}
