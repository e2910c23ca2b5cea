/* The sizes that steps resize an image to. */
#pragma once

#include "parsers/image/step.h"

#define HR_MAX_SIZE_OPTION(state_type)                                                 \
    {                                                                                  \
        .name = "max_size", .help = "The most that the longer side may become",        \
        .type = HR_OPT_INT, .offset = offsetof(state_type, limits.max_size), .min = 1, \
        .max = HR_MAX_SIDE                                                             \
    }

typedef struct hr_size_limits {
    int64_t max_size;   /* an option, or 0 */
    int64_t max_pixels; /* a larger result is an error */
} hr_size_limits;

void hr_size_limits_bind(hr_size_limits *limits, const hr_binder *binder);

/* Fails with `failure` for more than `max_pixels`. */
hr_status hr_size_check(const hr_size_limits *limits, hr_size size, hr_status failure,
                        hr_error *err);

/* As torchvision's Resize has it. */
hr_status hr_size_with_shorter_side(const hr_size_limits *limits, hr_size from, int64_t shorter,
                                    hr_size *to, hr_error *err);
/* The largest size of the same shape, to the nearest pixel, that fits into `box`. */
hr_size hr_size_fitted(hr_size from, hr_size box);
