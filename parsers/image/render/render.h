/* One pass from the rows of a source's window to a finished image: resample, recolor, mirror, pad,
 * convert. Rows go through in strips, as planes, and stay in cache until they are stored. */
#pragma once

#include "parsers/image/render/kernels.h"

/* So many rows are resampled together. It is a multiple of 4, which the sweep relies on. */
#define HR_STRIP_ROWS 8

/* What becomes of one axis of a source. */
typedef struct hr_axis {
    int from, span;   /* this piece of the source */
    int scaled;       /* is resampled to this size, */
    int first, count; /* of which this piece, perhaps empty, is kept */
    int before, size; /* and placed among padding */
} hr_axis;

/* A change of colour that looks at one pixel at a time, and so can be made to a row while it is in
 * cache. It is the start of a struct that holds its amounts. */
typedef struct hr_recolor hr_recolor;
struct hr_recolor {
    /* In place, on 1 or 3 planes that lie `pitch` apart. One plane must change as three equal ones
     * would, so grey stays grey. */
    void (*apply)(const hr_recolor *recolor, uint8_t *row, size_t pitch, int planes, size_t count);
    const hr_recolor *earlier; /* or NULL */
};

/* Makes the earlier changes and then this one, which may be NULL. */
void hr_recolor_row(const hr_recolor *recolor, uint8_t *row, size_t pitch, int planes,
                    size_t count);

typedef struct hr_view {
    hr_axis x, y;
    bool reversed;    /* the source's piece is read from right to left; only if `x` is resampled */
    bool mirrored;    /* the kept piece is placed from right to left */
    bool upside_down; /* and from the bottom up */
    uint8_t fill[3];  /* the padding's level, by channel */
    hr_interpolation interpolation;
    const hr_recolor *recolor; /* for the kept piece once it is resampled, not for the padding */
} hr_view;

typedef struct hr_rect {
    int x, y, width, height;
} hr_rect;

typedef struct hr_band_scale {
    float scale, bias;
} hr_band_scale;

/* How bytes become floats. */
typedef struct hr_float_format {
    hr_dtype dtype;
    bool channels_first;
    hr_affine by_channel[3];
    hr_affine interleaved;
    const hr_band_scale *by_band; /* in place of those, for a raster */
} hr_float_format;

/* Takes rows while they are in cache. They come in order, unless the view has padding or is upside
 * down, or its source starts over. It is the start of a struct. */
typedef struct hr_row_taker hr_row_taker;
struct hr_row_taker {
    /* A pitch of 0 repeats the first plane. */
    void (*take)(hr_row_taker *taker, int y, const uint8_t *planes, size_t pitch);
};

typedef struct hr_target {
    void *data;
    int channels;                      /* 1 or 3 */
    const hr_float_format *conversion; /* NULL for uint8 [H,W,C] */
    bool read_later;                   /* so it is not worth caching */
    bool planar;                       /* bytes are stored as [C,H,W] */
    hr_row_taker *taker;               /* may stand in for the `data` of a planar target */
    /* If `width` is set, `data` is a larger image of this size. The render goes where `left` and
     * `top` say, must fit there, and touches nothing else. */
    int width, height, left, top;
} hr_target;

/* The grid that a source delivers its pixels on: source pixel x lies in (x + x_shift) / factor. */
typedef struct hr_grid {
    int factor;
    int x_shift, y_shift;
} hr_grid;

struct hr_render {
    hr_rect window; /* what the source must deliver, on its grid; never empty */
    int planes;     /* 1 or 3; one plane fills all channels */
    size_t pitch;   /* between the planes of hr_render_row() */

    /* Private. */
    const hr_image_kernels *kernels;
    hr_view view;
    hr_target target;
    hr_filter across, down; /* with a count of 0 where the axis keeps its size */
    hr_sweep_plan *sweep; /* if set, it stands in for the filters and for all lines but the strip */
    size_t kept_pitch;    /* between planes, once resampled across */
    size_t ring_stride;
    size_t origin, row_step, plane_step; /* in the target, in pixels */
    int ring_mask;
    uint8_t *unreversed, *strip, *ring, *line, *canvas, *pixels;
    const uint8_t **taps;
    int delivered, resampled, finished; /* rows */
    bool bypass_cache;
};

/* The view of a whole image as it is. */
hr_view hr_view_whole(int width, int height);
/* A grid's factor may exceed 1 only if the view resamples both axes and is not reversed. False
 * when out of memory. */
bool hr_render_init(hr_render *render, const hr_image_kernels *kernels, const hr_view *view,
                    hr_grid grid, int planes, hr_target target, hr_arena *arena);

/* Private: how an axis is resampled, and the piece of the source that this reads. The count is 0
 * where the axis keeps its size. */
hr_scaling hr_plan_axis(const hr_view *view, const hr_axis *axis, int factor, int shift, int *from,
                        int *span);

/* Private: where the kept row `y` goes among the rows of the view. */
static inline int hr_placed_row(const hr_view *view, int y)
{
    return view->y.before + (view->upside_down ? view->y.count - 1 - y : y);
}

/* Where to write the window's next row. Each plane has 64 bytes to spare. */
uint8_t *hr_render_row(hr_render *render);
/* Takes that row. The image is finished after the last. */
void hr_render_commit(hr_render *render);
/* Both of those, for a row of interleaved pixels. */
void hr_render_pixels(hr_render *render, const uint8_t *pixels);
/* Goes back to the window's first row. */
void hr_render_rewind(hr_render *render);
