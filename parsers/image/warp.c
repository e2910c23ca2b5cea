#include "parsers/image/warp.h"

#include "parsers/image/rasters.h"
#include "parsers/image/render/sampling.h"

#include <math.h>
#include <string.h>

#define ONE ((int64_t)1 << HR_SLANT_BITS)
/* No tap lies further from the pixel that holds its sample. */
#define REACH 2
/* A coordinate is within this of its exact value, for sides of up to 65,535. So far outside the
 * picture, its taps are still within REACH. */
#define DRIFT (ONE / 256)

typedef struct warp_source {
    hr_image_source base;
    hr_picture before;
    double backward[6];
    hr_coordinate x, y;
    hr_interpolation interpolation;
    uint8_t fill[3];
} warp_source;

typedef struct columns {
    int64_t first, end;
} columns;

/* For a positive divisor. */
static int64_t divide_up(int64_t value, int64_t divisor)
{
    return value / divisor + (value % divisor > 0);
}

/* Those of `among` in which the coordinate lies from 0 to just before `size`, or within `margin`
 * of that. */
static columns within(columns among, hr_coordinate c, int row, int size, int64_t margin)
{
    int64_t start = hr_coordinate_at(c, 0, row) + margin, step = c.by_column;
    int64_t limit = size * ONE + 2 * margin;
    if (!step) return start >= 0 && start < limit ? among : (columns){among.first, among.first};
    if (step < 0) {
        start = limit - 1 - start;
        step = -step;
    }
    int64_t first = HR_MIN(HR_MAX(among.first, divide_up(-start, step)), among.end);
    return (columns){first, HR_MAX(first, HR_MIN(among.end, divide_up(limit - start, step)))};
}

/* Frozen: the order of the operations is Pillow's. */
static bool is_inside(const warp_source *source, int64_t column, int row)
{
    const double *b = source->backward;
    double across = (double)column + 0.5, down = row + 0.5;
    double x = b[0] * across + b[1] * down + b[2], y = b[3] * across + b[4] * down + b[5];
    return x >= 0 && x < hr_picture_width(&source->before) && y >= 0 &&
           y < hr_picture_height(&source->before);
}

static columns unfilled(const warp_source *source, hr_rect window, int row)
{
    bool blends = source->interpolation != HR_NEAREST;
    int64_t margin = blends ? DRIFT : 0;
    columns shown = {window.x, window.x + window.width};
    shown = within(shown, source->x, row, hr_picture_width(&source->before), margin);
    shown = within(shown, source->y, row, hr_picture_height(&source->before), margin);
    if (!blends) return shown;
    /* Pillow blends in doubles. A shear such as 0.2 puts points closer to an edge than our
     * coordinates can tell, and there the last bits choose between a colour and the fill. */
    while (shown.first < shown.end && !is_inside(source, shown.first, row)) shown.first++;
    while (shown.first < shown.end && !is_inside(source, shown.end - 1, row)) shown.end--;
    return shown;
}

/* What the window's taps read of the picture before. It is never empty, since a file may be bad. */
static hr_rect needed_window(const warp_source *source, hr_rect window)
{
    int width = hr_picture_width(&source->before), height = hr_picture_height(&source->before);
    int left = width, top = height, right = 0, bottom = 0;
    for (int row = window.y; row < window.y + window.height; row++) {
        columns shown = unfilled(source, window, row);
        for (int end = 0; end < 2 && shown.first < shown.end; end++) {
            int64_t column = end ? shown.end - 1 : shown.first;
            int x = (int)(hr_coordinate_at(source->x, column, row) / ONE);
            int y = (int)(hr_coordinate_at(source->y, column, row) / ONE);
            left = HR_MIN(left, HR_MAX(x - REACH, 0));
            top = HR_MIN(top, HR_MAX(y - REACH, 0));
            right = HR_MAX(right, HR_MIN(x + REACH + 1, width));
            bottom = HR_MAX(bottom, HR_MIN(y + REACH + 1, height));
        }
    }
    return right ? (hr_rect){left, top, right - left, bottom - top} : (hr_rect){0, 0, 1, 1};
}

/* Fills the border with the pixels next to it, so that no tap needs a check. */
static void repeat_edges(const hr_target *image)
{
    uint8_t *pixels = image->data;
    size_t pixel = image->channels, stride = image->width * pixel, height = image->height;
    for (size_t y = REACH; y < height - REACH; y++) {
        uint8_t *first = pixels + y * stride + REACH * pixel;
        uint8_t *last = pixels + (y + 1) * stride - (REACH + 1) * pixel;
        for (size_t i = 1; i <= REACH; i++) {
            memcpy(first - i * pixel, first, pixel);
            memcpy(last + i * pixel, last, pixel);
        }
    }
    for (size_t i = 0; i < REACH; i++) {
        memcpy(pixels + i * stride, pixels + REACH * stride, stride);
        memcpy(pixels + (height - 1 - i) * stride, pixels + (height - 1 - REACH) * stride, stride);
    }
}

static hr_status render_with_border(hr_picture picture, hr_rect window, hr_slant *line,
                                    hr_error *err)
{
    hr_target image = {.channels = picture.channels,
                       .width = window.width + 2 * REACH,
                       .height = window.height + 2 * REACH,
                       .left = REACH,
                       .top = REACH};
    line->stride = (size_t)image.width * image.channels;
    line->pixels = image.data = hr_arena_alloc(picture.arena, line->stride * image.height);
    if (!image.data) return hr_no_memory(err);
    hr_picture_crop(&picture, window);
    hr_status status = hr_picture_render(&picture, image, err);
    if (!status) repeat_edges(&image);
    return status;
}

/* From a sample to its first tap, with half a phase added so that phases are rounded. */
static int64_t first_tap_offset(hr_interpolation interpolation)
{
    if (interpolation == HR_NEAREST) return 0;
    return (ONE >> (HR_SLANT_PHASE_BITS + 1)) - (interpolation == HR_BICUBIC ? 3 : 1) * ONE / 2;
}

static hr_status read_warped(hr_image_source *base, int factor, hr_render *render, hr_error *err)
{
    (void)factor;
    const warp_source *source = (const warp_source *)base;
    hr_rect window = render->window, needed = needed_window(source, window);
    hr_slant line = {.x_step = source->x.by_column,
                     .y_step = source->y.by_column,
                     .interpolation = source->interpolation};
    hr_status status = render_with_border(source->before, needed, &line, err);
    if (status) return status;

    int64_t offset = first_tap_offset(source->interpolation) + REACH * ONE;
    for (int row = window.y; row < window.y + window.height; row++) {
        columns shown = unfilled(source, window, row);
        size_t before = shown.first - window.x, count = shown.end - shown.first;
        uint8_t *planes = hr_render_row(render);
        for (int c = 0; c < base->planes; c++) {
            uint8_t *plane = planes + c * render->pitch;
            memset(plane, source->fill[c], before);
            memset(plane + before + count, source->fill[c], window.width - before - count);
        }
        line.x = hr_coordinate_at(source->x, shown.first, row) + offset - needed.x * ONE;
        line.y = hr_coordinate_at(source->y, shown.first, row) + offset - needed.y * ONE;
        if (base->planes == 3)
            source->before.kernels->slant(planes + before, render->pitch, &line, count);
        else
            hr_slant_grey(planes + before, &line, count);
        hr_render_commit(render);
    }
    return HR_OK;
}

static hr_status show_warped(hr_picture *picture, hr_size size, const double backward[6],
                             hr_interpolation interpolation, const uint8_t fill[3], hr_error *err)
{
    warp_source *source = hr_arena_alloc(picture->arena, sizeof *source);
    if (!source) return hr_no_memory(err);
    hr_sampling sampling = hr_sampling_of(backward, size, interpolation == HR_NEAREST);
    *source = (warp_source){.base = {.width = size.width,
                                     .height = size.height,
                                     .planes = picture->channels,
                                     .max_factor = 1,
                                     .read = read_warped},
                            .before = *picture,
                            .x = sampling.x,
                            .y = sampling.y,
                            .interpolation = interpolation,
                            .fill = {fill[0], fill[1], fill[2]}};
    memcpy(source->backward, backward, sizeof source->backward);
    source->before.transform = NULL;
    hr_picture_show(picture, &source->base);
    return HR_OK;
}

hr_status hr_picture_warp(hr_picture *picture, const double backward[6],
                          hr_interpolation interpolation, const uint8_t fill[3], hr_error *err)
{
    if (picture->transform) hr_transform_warp(picture->transform, backward);
    hr_size size = {hr_picture_width(picture), hr_picture_height(picture)};
    return show_warped(picture, size, backward, interpolation, fill, err);
}

hr_status hr_picture_transpose(hr_picture *picture, hr_error *err)
{
    static const double backward[6] = {0, 1, 0, 1, 0, 0};
    static const uint8_t unseen[3];
    if (picture->transform) hr_transform_transpose(picture->transform);
    if (picture->source->read_raster) return hr_raster_picture_transpose(picture, err);
    hr_size size = {hr_picture_height(picture), hr_picture_width(picture)};
    return show_warped(picture, size, backward, HR_NEAREST, unseen, err);
}
