/* How a later step learns an image's transform, for instance to carry boxes along with it.
 *
 * Asking makes the image steps before it keep track. Each run of fused steps then leaves its
 * transform as the `companion` of its output, and the next run goes on from there. Where nobody
 * asks, nothing is computed. */
#pragma once

#include "core/step/parser.h"
#include "parsers/image/targets/transform.h"

typedef struct hr_transform_query {
    int slot;
    bool untouched; /* by any image step, so the slot holds the stored pixels */
} hr_transform_query;

/* Asks for the transform of the image in `slot`. It starts at the file that a decoder opened, or
 * else at the pixels that the first image step was given. HR_EINVAL, with the reason, if the field
 * is no image, or if it went through a step that does not tell what it does to pixels.
 *
 * An image step that asks takes the answer from its picture, once it has set its `transform_slot`.
 */
hr_status hr_bind_transform(hr_binder *binder, int slot, hr_transform_query *query, hr_error *err);
hr_image_transform hr_sample_transform(const hr_sample *sample, hr_transform_query query);
