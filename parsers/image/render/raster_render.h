/* What render.h does, for pixels that its kernels do not take. It resamples in doubles, as Pillow
 * does its modes I;16, I and F, and is plain C on every tier. */
#pragma once

#include "parsers/image/render/raster.h"
#include "parsers/image/render/render.h"

typedef struct hr_raster_axis {
    hr_filter filter; /* with a count of 0 where the axis keeps its size */
    double *weights;  /* laid out like the filter's; NULL unless pixels are blended */
} hr_raster_axis;

typedef struct hr_raster_render {
    hr_rect window; /* of the source; never empty */

    /* Private. */
    hr_view view;
    hr_raster_axis across, down;
} hr_raster_render;

/* The view has no `recolor`. Both give false when out of memory. */
bool hr_raster_render_init(hr_raster_render *render, const hr_view *view, hr_dtype dtype,
                           hr_arena *arena);
/* From the pixels of the window. The target is a whole image, [H,W,C] unless it has a conversion.
 */
bool hr_raster_render_run(const hr_raster_render *render, hr_raster pixels, hr_target target,
                          hr_arena *arena);
