/* Walking a tensor beside a smaller one that repeats along some of its dimensions. */
#pragma once

#include "ops/common/common.h"

/* The large tensor is `rows` runs of `width` elements. Within a run, the small one either moves
 * along or stays on one element. */
typedef struct hr_broadcast {
    int64_t rows, width;
    bool moves;
    int rank; /* of the dimensions outside a run, innermost first */
    int64_t sizes[HR_MAX_RANK], strides[HR_MAX_RANK];
} hr_broadcast;

/* `small` has the rank of `large`, and each of its sizes is the same or 1. */
hr_broadcast hr_broadcast_of(const hr_tensor *large, const int64_t *small);

/* Where a run starts in the small tensor. */
static inline int64_t hr_broadcast_start(const hr_broadcast *walk, int64_t row)
{
    int64_t start = 0;
    int d = 0;
    for (; d < walk->rank - 1; row /= walk->sizes[d++])
        start += row % walk->sizes[d] * walk->strides[d];
    return start + row * walk->strides[d];
}

/* Sums `large` over the repeats into `count` elements. */
void hr_broadcast_reduce(const hr_broadcast *walk, const float *large, float *small, int64_t count);
double hr_sum_floats(const float *values, int64_t count);
