/* The ops' kernels for devices. See core/device/kernel.h. */
#pragma once

#include "core/device/kernel.h"

#include <math.h>

#define HR_KERNEL_RANK 8

/* The fields after `out` are those of an hr_broadcast. */
typedef struct hr_add_args {
    const float *large, *small;
    float *out;
    int64_t width;
    int moves, rank;
    int64_t sizes[HR_KERNEL_RANK], strides[HR_KERNEL_RANK];
} hr_add_args;

HR_KERNEL(hr_add, hr_add_args, args, index)
{
    int64_t row = index / args->width, at = args->moves ? index % args->width : 0;
    for (int d = 0; d < args->rank; row /= args->sizes[d++])
        at += row % args->sizes[d] * args->strides[d];
    args->out[index] = args->large[index] + args->small[at];
}

typedef struct hr_relu_args {
    const float *in;
    float *out;
} hr_relu_args;

HR_KERNEL(hr_relu, hr_relu_args, args, index)
{
    float x = args->in[index];
    args->out[index] = x < 0 ? 0 : x;
}

typedef struct hr_softmax_args {
    const float *in;
    float *out;
    int64_t size, inner;
} hr_softmax_args;

/* An index is one line of `size` elements. */
HR_KERNEL(hr_softmax_lines, hr_softmax_args, args, index)
{
    int64_t step = args->inner, first = index / step * args->size * step + index % step;
    int64_t end = first + args->size * step;
    float largest = args->in[first], total = 0;
    for (int64_t i = first; i < end; i += step) largest = fmaxf(largest, args->in[i]);
    for (int64_t i = first; i < end; i += step) total += args->out[i] = expf(args->in[i] - largest);
    for (int64_t i = first; i < end; i += step) args->out[i] /= total;
}

typedef struct hr_sgd_args {
    const float *param, *gradient, *rate;
    float *out;
} hr_sgd_args;

HR_KERNEL(hr_sgd, hr_sgd_args, args, index)
{
    args->out[index] = args->param[index] - *args->rate * args->gradient[index];
}
