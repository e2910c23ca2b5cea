/* Where the height, the width and the channels lie in a field, for steps that take either layout.
 */
#pragma once

#include "parsers/image/step.h"

typedef struct hr_image_axes {
    int height;   /* the width follows it */
    int channels; /* -1 if there is only one, as in [H,W] and in a ragged stack of those */
} hr_image_axes;

/* For a field of rank 2 or 3. The steps that made it tell, or else its shape does. */
hr_image_axes hr_bind_image_axes(const hr_binder *binder, int slot);
/* NULL unless an image step has made that slot as its image. */
hr_image_step *hr_bind_image_step(const hr_binder *binder, int slot);

/* HR_VARIES if that is not known. */
static inline int64_t hr_image_channels(const hr_field *field, hr_image_axes axes)
{
    return axes.channels < 0 ? 1 : field->shape[axes.channels];
}
