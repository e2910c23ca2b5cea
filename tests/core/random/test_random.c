#include "core/random/permutation.h"
#include "core/random/rng.h"

#include <criterion/criterion.h>

Test(random, draws_are_splitmix64)
{
    /* The published first outputs for the state 1234567. */
    hr_rng rng = {1234567};
    cr_assert_eq(hr_rng_next(&rng), 6457827717110365317u);
    cr_assert_eq(hr_rng_next(&rng), 3203168211198807973u);
}

Test(random, a_permutation_is_undone_by_its_inverse)
{
    static const int64_t counts[] = {1, 2, 3, 63, 64, 65, 1000, 4097, (int64_t)1 << 40};
    for (size_t c = 0; c < sizeof counts / sizeof *counts; c++) {
        hr_permutation permutation = hr_permutation_make(hr_mix(c), counts[c]);
        int64_t wrong = 0;
        for (int64_t i = 0; i < counts[c] && i < 5000; i++) {
            int64_t value = hr_permute(&permutation, i);
            wrong += value < 0 || value >= counts[c] || hr_unpermute(&permutation, value) != i;
        }
        cr_assert_eq(wrong, 0, "of %ld", (long)counts[c]);
    }
}

Test(random, all_orders_of_four_are_equally_likely)
{
    enum { DRAWS = 24000 };
    int seen[256] = {0};
    for (uint64_t draw = 0; draw < DRAWS; draw++) {
        hr_permutation permutation = hr_permutation_make(hr_key(5, draw), 4);
        int64_t order = 0;
        for (int i = 0; i < 4; i++) order = order * 4 + hr_permute(&permutation, i);
        seen[order]++;
    }
    double chi_square = 0;
    int orders = 0;
    for (int i = 0; i < 256; i++) {
        orders += seen[i] > 0;
        if (seen[i]) chi_square += (seen[i] - 1000.0) * (seen[i] - 1000.0) / 1000;
    }
    cr_assert_eq(orders, 24);
    cr_assert_lt(chi_square, 49.7, "the 0.1%% point for 23 degrees of freedom");
}
