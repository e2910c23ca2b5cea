/* The tables for the Fourier transform of real numbers. Pairs of those are taken as complex numbers
 * and transformed in place, by decimation in frequency. lanes.h does the arithmetic. */
#pragma once

#include "core/base/arena.h"

#include <stdint.h>

#define HR_FFT_MOST_POINTS 16384
#define HR_FFT_MOST_PASSES 6

typedef struct hr_twiddle {
    float re, im;
} hr_twiddle;

/* Splits each block of `radix * stride` numbers into `radix` blocks. */
typedef struct hr_fft_pass {
    size_t radix, stride;
    const hr_twiddle *twiddles; /* [stride][radix] */
} hr_fft_pass;

/* Frequencies k and `pairs - k` of the complex transform make the same two of the real one. */
typedef struct hr_fft_mirror {
    uint32_t low, high; /* where the passes leave them */
    hr_twiddle twiddle;
} hr_fft_mirror;

typedef struct hr_fft {
    size_t pairs; /* half of the points */
    size_t pass_count;
    hr_fft_pass passes[HR_FFT_MOST_PASSES];
    const hr_fft_mirror *mirrors; /* for k from 0 to pairs / 2 */
} hr_fft;

/* `points` is a multiple of 8 with no prime factors but 2 and 5. False when out of memory. */
bool hr_fft_init(hr_fft *fft, size_t points, hr_arena *arena);
