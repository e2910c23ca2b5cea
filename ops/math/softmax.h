/* Softmax along one axis. */
#pragma once

#include "ops/common/common.h"

/* The tensor is [outer, size, inner]. */
typedef struct hr_softmax {
    int64_t axis;
    int64_t outer, size, inner;
} hr_softmax;

/* Over `size` elements that lie `step` apart, perhaps in place. Returns the logarithm of the sum of
 * their exponentials. */
double hr_softmax_line(const float *in, float *out, int64_t size, int64_t step);
