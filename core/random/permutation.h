/* A random permutation of [0, count) in constant memory: a Feistel network over the next power of
 * two, applied again until it lands below `count`.
 *
 * Frozen: shuffled orders and splits depend on every detail. */
#pragma once

#include <stdint.h>

typedef struct hr_permutation {
    uint64_t key;
    uint64_t count;
    int low_bits, high_bits;
    int double_rounds;
} hr_permutation;

hr_permutation hr_permutation_make(uint64_t key, int64_t count);
int64_t hr_permute(const hr_permutation *permutation, int64_t index);
int64_t hr_unpermute(const hr_permutation *permutation, int64_t value);
