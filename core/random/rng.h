/* Counter-based random numbers: draw n of a key is a hash of both, so it is the same on any thread.
 *
 * Frozen: every order, split and random step depends on each bit that these functions give. */
#pragma once

#include <stdint.h>

/* Frozen: SplitMix64's increment, which is 2^64 over the golden ratio, and its multipliers. */
#define HR_RNG_INCREMENT 0x9E3779B97F4A7C15u
#define HR_RNG_FIRST_FACTOR 0xBF58476D1CE4E5B9u
#define HR_RNG_SECOND_FACTOR 0x94D049BB133111EBu

typedef struct hr_rng {
    uint64_t counter; /* starts as the key */
} hr_rng;

/* SplitMix64's finaliser: a bijection in which every bit affects every other. */
static inline uint64_t hr_mix(uint64_t x)
{
    x = (x ^ (x >> 30)) * HR_RNG_FIRST_FACTOR;
    x = (x ^ (x >> 27)) * HR_RNG_SECOND_FACTOR;
    return x ^ (x >> 31);
}

/* A key for one `part` of what `key` stands for. */
static inline uint64_t hr_key(uint64_t key, uint64_t part)
{
    return hr_mix(hr_mix(key + HR_RNG_INCREMENT) + part);
}

static inline uint64_t hr_rng_next(hr_rng *rng)
{
    rng->counter += HR_RNG_INCREMENT;
    return hr_mix(rng->counter);
}

/* In [0, bound), from one draw; the bias is below bound / 2^64. */
static inline uint64_t hr_rng_below(hr_rng *rng, uint64_t bound)
{
    return (uint64_t)(__extension__((unsigned __int128)hr_rng_next(rng) * bound) >> 64);
}

/* In [0, 1), from the top 53 bits of one draw, which is all that a double holds. */
static inline double hr_rng_uniform(hr_rng *rng)
{
    return (double)(hr_rng_next(rng) >> 11) * 0x1p-53;
}
