#include "core/base/budget.h"
#include "core/random/rng.h"

#include <criterion/criterion.h>

#define MIB ((int64_t)1 << 20)

Test(budget, shares_and_working_memory_add_up_to_the_limit_in_any_order)
{
    hr_rng rng = {12};
    for (int round = 0; round < 2000; round++) {
        int64_t limit = 1 + (int64_t)(hr_rng_next(&rng) >> (2 + hr_rng_below(&rng, 62)));
        hr_budget budget = {.limit = limit};
        int64_t shares = 0;
        for (uint64_t asks = hr_rng_below(&rng, 12); asks; asks--) {
            hr_budget_use use = (hr_budget_use)hr_rng_below(&rng, HR_BUDGET_USES);
            int64_t wanted = asks % 2 ? HR_UNLIMITED : (int64_t)hr_rng_below(&rng, (uint64_t)limit);
            int64_t offered = hr_budget_offer(&budget, use, wanted);
            int64_t share = hr_budget_take(&budget, use, wanted);
            if (share != offered || share < 0 || share > wanted) cr_assert_fail("round %d", round);
            shares += share;
        }
        hr_working_memory rest = hr_budget_rest(&budget);
        int64_t working = rest.disk_prefetch + rest.stream;
        if (shares + working != limit || working < limit / 8 ||
            rest.loads + 2 * rest.windows > rest.stream)
            cr_assert_fail("round %d", round);
    }
}

Test(budget, the_documented_shares_are_granted_while_they_fit)
{
    hr_budget budget = {.limit = 64 * MIB};
    cr_assert_eq(hr_budget_take(&budget, HR_BUDGET_SEEK_STORE, HR_UNLIMITED), 16 * MIB);
    cr_assert_eq(hr_budget_offer(&budget, HR_BUDGET_RESULTS, 2048 * MIB), 32 * MIB);
    cr_assert_eq(hr_budget_take(&budget, HR_BUDGET_REMOTE_CACHE, HR_UNLIMITED), 16 * MIB);
    cr_assert_eq(hr_budget_take(&budget, HR_BUDGET_REMOTE_PREFETCH, HR_UNLIMITED), 8 * MIB);
    cr_assert_eq(hr_budget_take(&budget, HR_BUDGET_RESULTS, 2048 * MIB), 16 * MIB);
    cr_assert_eq(hr_budget_take(&budget, HR_BUDGET_STEP, MIB), 0);
}

Test(budget, holders_of_one_use_divide_its_share)
{
    hr_budget budget = {.limit = 64 * MIB};
    cr_assert_eq(hr_budget_take(&budget, HR_BUDGET_STEP, 5 * MIB), 5 * MIB);
    cr_assert_eq(hr_budget_take(&budget, HR_BUDGET_STEP, 5 * MIB), 3 * MIB);
}

Test(budget, without_a_limit_each_gets_what_it_wants_or_its_default)
{
    hr_budget budget = {0};
    cr_assert_eq(hr_budget_take(&budget, HR_BUDGET_RESULTS, 8192 * MIB), 8192 * MIB);
    cr_assert_eq(hr_budget_take(&budget, HR_BUDGET_SEEK_STORE, HR_UNLIMITED), 1024 * MIB);
    cr_assert_eq(hr_budget_take(NULL, HR_BUDGET_REMOTE_CACHE, HR_UNLIMITED), 64 * MIB);
    cr_assert_eq(hr_budget_rest(&budget).stream, HR_UNLIMITED);
}
