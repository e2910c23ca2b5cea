/* The weights that resample one axis. They are Pillow's to the last bit. */
#pragma once

#include "core/base/arena.h"

/* Frozen: Pillow's precision, on which every resampled pixel depends. A pixel is the sum of its
 * taps times their weights, plus HR_WEIGHT_HALF, shifted down by these bits and clamped. With 8
 * bits of pixel, 2 of the 32 are left for the sign and for weights that overshoot. */
#define HR_WEIGHT_BITS 22
#define HR_WEIGHT_HALF (1 << (HR_WEIGHT_BITS - 1))
/* A weight is split at this bit to fit 16-bit multipliers. */
#define HR_WEIGHT_SPLIT 11
/* For 8-bit multipliers, a weight is d0 + 256 d1 + 65536 d2, with each digit from -128 to 127.
 * Adding 128 to every digit makes them 0 to 255, and so the plain bytes of `weight +
 * HR_DIGIT_BIAS`. An exclusive or with the bias takes the 128s off again, byte by byte, with no
 * borrow. */
#define HR_DIGIT_BIAS 0x808080
/* The outputs are padded to a multiple of this, with weights of 0. */
#define HR_FILTER_GROUP 16

typedef enum hr_interpolation { HR_BILINEAR, HR_BICUBIC, HR_NEAREST } hr_interpolation;

/* The source from `start` to `start + length` becomes `scaled` pixels, of which `count` are wanted
 * from `first` on. */
typedef struct hr_scaling {
    hr_interpolation interpolation;
    double start, length;
    int scaled, first, count;
    /* Set by hr_scaling_measure(). */
    double scale;
    double widening, support; /* of the filter's shape; how far it then reaches */
    int low, high;            /* taps stay within these */
    int from, span;           /* the source pixels that the wanted ones read */
} hr_scaling;

void hr_scaling_measure(hr_scaling *scaling);

typedef struct hr_filter hr_filter;

/* Resamples `count` lines, a multiple of 4. It may read `taps + 64` bytes past the end of each, and
 * write the padding outputs. */
typedef void (*hr_across_fn)(const hr_filter *filter, uint8_t *const *out, const uint8_t *const *in,
                             int count);

struct hr_filter {
    int count;        /* of outputs */
    int taps;         /* the most of any output */
    int *starts;      /* by output: its first tap, from the scaling's `from`; never decreasing */
    int *lengths;     /* by output: its taps */
    int32_t *weights; /* `taps` for each output, filled up with 0 */
    /* What a kernel made of the above. */
    hr_across_fn across;
    const void *packed;
    const uint8_t *shuffles;
};

/* False when out of memory. */
bool hr_filter_init(hr_filter *filter, const hr_scaling *scaling, hr_arena *arena);

/* Gives the weights of a filter that blends before they are rounded, laid out like `weights`. */
void hr_filter_exact_weights(const hr_filter *filter, const hr_scaling *scaling, double *weights);

/* Sets `packed` to the weights in digits, the lowest first: two int16_t or three int8_t, as
 * `digits` says. The order is [outputs / group][taps / run][digit][group][run]. False when out of
 * memory. */
bool hr_filter_pack(hr_filter *filter, int group, int run, int digits, hr_arena *arena);

/* The furthest that an output starts after the first of its group. */
int hr_filter_reach(const hr_filter *filter, int group);

static inline int hr_ceil_div(int value, int divisor)
{
    return (value + divisor - 1) / divisor;
}

static inline int hr_round_up(int value, int multiple)
{
    return hr_ceil_div(value, multiple) * multiple;
}
