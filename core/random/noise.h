/* Noise that is about normal, from one draw and with no libm. */
#pragma once

#include "core/random/rng.h"

/* Frozen: it is the sum of eight random bytes, brought to a mean of 0 and a variance of 1. That
 * sum's mean is 8 * 127.5, and its deviation the root of 8 * (256 * 256 - 1) / 12. */
static inline float hr_rng_noise(hr_rng *rng)
{
    uint64_t bytes = hr_rng_next(rng), even = 0x00FF00FF00FF00FF;
    /* Neighbouring bytes add up in four 16-bit sums, which the product gathers in its top. */
    int sum = (int)(((bytes & even) + (bytes >> 8 & even)) * 0x0001000100010001 >> 48);
    return (float)(sum - 1020) / 209.0215f;
}
