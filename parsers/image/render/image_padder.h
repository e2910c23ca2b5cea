/* Puts each image of a batch at the top left of a larger one. It can turn bytes into floats on the
 * way, so that the floats, which are most of the cost, are written only once. */
#pragma once

#include "core/options/options.h"
#include "core/step/padding.h"
#include "parsers/image/render/render.h"

/* The dimensions of a field that hold these. */
typedef struct hr_image_axes {
    int height;   /* the width follows it */
    int channels; /* -1 if there is only one, as in [H,W] and in a ragged stack of those */
} hr_image_axes;

/* HR_VARIES if that is not known. */
static inline int64_t hr_image_channels(const hr_field *field, hr_image_axes axes)
{
    return axes.channels < 0 ? 1 : field->shape[axes.channels];
}

typedef struct hr_image_padder {
    hr_padder base;
    hr_padding padding; /* that points to `base` */
    int64_t multiple;
    hr_image_axes axes; /* of the result */
    size_t channels;
    double *fill;        /* by channel, in the result's units */
    uint8_t *fill_pixel; /* the same in the result's type */

    /* Unless this is NULL, rows are bytes, and the result is floats. */
    const hr_float_format *conversion;
    bool interleaves_rows;  /* they are [H,W,C], whatever the result's axes */
    hr_float_format margin; /* turns any byte into the fill */
    hr_image_kernels kernels;
} hr_image_padder;

/* For samples of `field`. `fill` has one value or one for each channel, and fits the field's type.
 * NULL when out of memory. */
hr_image_padder *hr_image_padder_create(const hr_field *field, hr_image_axes axes, int64_t multiple,
                                        hr_floats fill, hr_cpu_flags cpu, hr_arena *arena);
/* From now on its rows are the bytes that `conversion` makes its field of, in the field's shape. */
void hr_image_padder_take_bytes(hr_image_padder *padder, const hr_float_format *conversion);
/* Has a padder of bytes convert them, and its fill with them. */
void hr_image_padder_convert(hr_image_padder *padder, const hr_float_format *conversion);
/* NULL if it is another kind, or NULL itself. */
hr_image_padder *hr_as_image_padder(hr_padder *padder);

/* Its rows are a height and a width as int64, and it makes bool [H,W] that is true within those.
 * NULL when out of memory. */
const hr_padding *hr_pixel_mask_padding(int64_t multiple, hr_arena *arena);
