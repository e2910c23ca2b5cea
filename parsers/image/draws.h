/* Random choices that several steps make. None uses libm, whose last bits differ by platform. */
#pragma once

#include "core/options/options.h"
#include "core/random/rng.h"

/* Frozen: so many bits of one draw choose a box's ratio. */
#define HR_RATIO_BITS 24

/* Boxes that cover a uniform share of an image, in a log-uniform ratio of sides. */
typedef struct hr_box_shapes {
    hr_floats scale, ratio;      /* options */
    double roots[HR_RATIO_BITS]; /* the 2nd, 4th, 8th... of the greatest ratio over the least */
} hr_box_shapes;

/* Checks the options, and fills in the rest. */
hr_status hr_box_shapes_init(hr_box_shapes *shapes, hr_error *err);
/* Whole numbers, of which sides[0] / sides[1] is the ratio. They may be 0, or exceed the image.
 * Frozen: it makes two draws, for the area and then for the ratio. */
void hr_draw_box(const hr_box_shapes *shapes, hr_rng *rng, double image_area, double sides[2]);

/* From Beta(alpha, alpha), for an alpha within these. Frozen: the method, and so its draws. */
#define HR_LEAST_ALPHA 0.01
#define HR_GREATEST_ALPHA 1000
double hr_draw_beta(hr_rng *rng, double alpha);

hr_status hr_check_range(const char *name, hr_floats range, hr_error *err);

static inline double hr_draw_between(hr_rng *rng, double least, double greatest)
{
    return least + (greatest - least) * hr_rng_uniform(rng);
}
