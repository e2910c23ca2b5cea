/* An image on its way through a run of steps. Geometry only changes a view of the source, and no
 * pixel is computed until the end, or until a step cannot be expressed in that view. */
#pragma once

#include "parsers/image/render/raster.h"
#include "parsers/image/render/render.h"
#include "parsers/image/targets/transform.h"

/* The longest side, which keeps sums of coordinates within an int. */
#define HR_MAX_SIDE (1 << 24)

typedef struct hr_image_source hr_image_source;
struct hr_image_source {
    int width, height;
    int planes; /* 1 or 3, or the bands of a raster */
    /* The coarsest grid that it may deliver on: 1, 2, 4 or 8 pixels to a side. */
    int max_factor;
    /* How it differs from what is stored: first the axes are swapped, and then they may run
     * backwards. Its grid starts at the stored corner, which may so be on the right or the bottom.
     */
    bool transposed, x_from_end, y_from_end;
    /* Gives the render the rows of its window, on a grid of that factor. */
    hr_status (*read)(hr_image_source *source, int factor, hr_render *render, hr_error *err);
    /* In place of read(), for pixels that are not 1 or 3 bytes (rasters.h). They last as long as
     * the picture. */
    hr_status (*read_raster)(hr_image_source *source, hr_rect window, hr_raster *raster,
                             hr_error *err);
    hr_dtype dtype; /* of those */
};

typedef struct hr_picture {
    hr_image_source *source;
    hr_view view;
    int channels;
    uint8_t *flat; /* the source's pixels, if hr_picture_flatten() made them */
    /* NULL unless a later step has asked. Whatever moves pixels must add to it. */
    hr_image_transform *transform;
    struct hr_targets *targets; /* NULL unless a step has carried some */
    const hr_image_kernels *kernels;
    hr_arena *arena;
    struct hr_sample *sample; /* that it is made for */
} hr_picture;

/* A source of interleaved pixels, which must outlive it. NULL when out of memory. */
hr_image_source *hr_pixel_source(const uint8_t *pixels, int width, int height, int planes,
                                 hr_arena *arena);
/* Makes the picture the whole of its first source. */
void hr_picture_start(hr_picture *picture, hr_image_source *source);
/* Goes on with the whole of a source that was computed from the picture, pixel for pixel. */
void hr_picture_show(hr_picture *picture, hr_image_source *source);

/* Outside the picture, a window shows the view's `fill`, which is 0 until something has padded. */
void hr_picture_crop(hr_picture *picture, hr_rect window);
/* A crop that shows `fill` outside the picture. */
hr_status hr_picture_pad(hr_picture *picture, hr_rect window, const uint8_t fill[3], hr_error *err);
void hr_picture_mirror(hr_picture *picture);
void hr_picture_turn_upside_down(hr_picture *picture);
hr_status hr_picture_resize(hr_picture *picture, int width, int height,
                            hr_interpolation interpolation, hr_error *err);
/* Leaves the change to the render, so `recolor` must last as long as the picture. */
hr_status hr_picture_recolor(hr_picture *picture, hr_recolor *recolor, hr_error *err);
/* Computes the picture as [H,W,C], which a step may then change in place. It is uint8, unless it
 * is a raster. */
hr_status hr_picture_flatten(hr_picture *picture, uint8_t **pixels, hr_error *err);
hr_status hr_picture_render(const hr_picture *picture, hr_target target, hr_error *err);

static inline int hr_picture_width(const hr_picture *picture)
{
    return picture->view.x.size;
}

static inline int hr_picture_height(const hr_picture *picture)
{
    return picture->view.y.size;
}
