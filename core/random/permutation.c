#include "core/random/permutation.h"

#include "core/random/rng.h"

/* Frozen: shuffled orders and splits depend on these. Narrow halves mix slowly, so small counts get
 * a wider domain and more rounds. */
#define FEWEST_BITS 6
#define NARROW_BITS 12
#define NARROW_DOUBLE_ROUNDS 6
#define WIDE_DOUBLE_ROUNDS 3

hr_permutation hr_permutation_make(uint64_t key, int64_t count)
{
    int bits = FEWEST_BITS;
    while ((uint64_t)count >> bits) bits++;
    return (hr_permutation){.key = key,
                            .count = (uint64_t)count,
                            .low_bits = bits / 2,
                            .high_bits = bits - bits / 2,
                            .double_rounds =
                                bits <= NARROW_BITS ? NARROW_DOUBLE_ROUNDS : WIDE_DOUBLE_ROUNDS};
}

static uint64_t scramble(const hr_permutation *permutation, int round, uint64_t half, int bits)
{
    return hr_mix(permutation->key + ((uint64_t)round << 32 | half) * HR_RNG_INCREMENT) >>
           (64 - bits);
}

int64_t hr_permute(const hr_permutation *permutation, int64_t index)
{
    const int low_bits = permutation->low_bits;
    uint64_t high = (uint64_t)index >> low_bits;
    uint64_t low = (uint64_t)index - (high << low_bits);
    do {
        for (int round = 0; round < 2 * permutation->double_rounds; round += 2) {
            high ^= scramble(permutation, round, low, permutation->high_bits);
            low ^= scramble(permutation, round + 1, high, low_bits);
        }
    } while ((high << low_bits | low) >= permutation->count);
    return (int64_t)(high << low_bits | low);
}

int64_t hr_unpermute(const hr_permutation *permutation, int64_t value)
{
    const int low_bits = permutation->low_bits;
    uint64_t high = (uint64_t)value >> low_bits;
    uint64_t low = (uint64_t)value - (high << low_bits);
    do {
        for (int round = 2 * permutation->double_rounds - 2; round >= 0; round -= 2) {
            low ^= scramble(permutation, round + 1, high, low_bits);
            high ^= scramble(permutation, round, low, permutation->high_bits);
        }
    } while ((high << low_bits | low) >= permutation->count);
    return (int64_t)(high << low_bits | low);
}
