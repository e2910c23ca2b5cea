#include "tests/support/cpu_sets.h"
#include "tests/support/fixtures.h"

#include <stdlib.h>

enum { BELOW_VBMI = HR_CPU_AVX2 | HR_CPU_AVX512, ALL_X86 = BELOW_VBMI | HR_CPU_VBMI };

Test(cpu, a_feature_takes_along_those_that_build_on_it)
{
    cr_assert_eq(hr_cpu_without(ALL_X86, 0), ALL_X86);
    cr_assert_eq(hr_cpu_without(ALL_X86, HR_CPU_VBMI), BELOW_VBMI);
    cr_assert_eq(hr_cpu_without(ALL_X86, HR_CPU_AVX512), HR_CPU_AVX2);
    cr_assert_eq(hr_cpu_without(ALL_X86, HR_CPU_AVX2), HR_CPU_C);
}

Test(cpu, a_set_is_named_after_its_highest_tier)
{
    cr_assert_str_eq(hr_cpu_name(HR_CPU_C), "c");
    cr_assert_str_eq(hr_cpu_name(HR_CPU_AVX2), "avx2");
    cr_assert_str_eq(hr_cpu_name(BELOW_VBMI), "avx512");
    cr_assert_str_eq(hr_cpu_name(ALL_X86), "avx512");
    cr_assert_str_eq(hr_cpu_name(HR_CPU_NEON), "neon");
}

Test(cpu, the_environment_caps_the_tier_and_takes_features_away)
{
    static const struct {
        const char *list;
        hr_cpu_flags at_most;
    } cases[] = {
        {"", ~0U},
        {"c", HR_CPU_C},
        {"avx2", HR_CPU_AVX2},
        {"avx512", ALL_X86},
        {"avx512,-vbmi", BELOW_VBMI},
        {"-vbmi", ~(unsigned)HR_CPU_VBMI},
        {"-vbmi,avx2", HR_CPU_AVX2},
        {"avx512,-avx512", HR_CPU_AVX2},
        {"avx512,-avx2", HR_CPU_C},
        {"neon", HR_CPU_NEON},
        {"-neon", ALL_X86},
    };
    for (size_t i = 0; i < HR_COUNT(cases); i++) {
        setenv("HEADRACE_CPU", cases[i].list, 1);
        hr_cpu_flags cpu;
        cr_assert_eq(hr_cpu_select(&cpu, NULL), HR_OK);
        cr_assert_eq(cpu, hr_cpu_supported() & cases[i].at_most, "%s", cases[i].list);
    }
}

Test(cpu, other_words_are_refused)
{
    static const char *const lists[] = {"avx", "vbmi", "-c", "-", "avx2,", ",avx2", "c,-sse"};
    for (size_t i = 0; i < HR_COUNT(lists); i++) {
        setenv("HEADRACE_CPU", lists[i], 1);
        hr_cpu_flags cpu;
        hr_error err = {0};
        cr_assert_eq(hr_cpu_select(&cpu, &err), HR_EINVAL, "%s", lists[i]);
        cr_assert(strstr(err.message, "must be c, avx2, avx512 or neon"), "%s", err.message);
    }
}

Test(cpu, kernel_tests_visit_each_set_once)
{
#if HR_ARM
    static const hr_cpu_flags sets[] = {HR_CPU_C, HR_CPU_NEON};
#else
    static const hr_cpu_flags sets[] = {HR_CPU_C, HR_CPU_AVX2, BELOW_VBMI, ALL_X86};
#endif
    hr_cpu_flags all = hr_cpu_supported();
    for (size_t i = 0; i < HR_COUNT(sets) && sets[i] <= all; i++)
        cr_assert_eq(some_cpu_set(i), sets[i]);
    cr_assert_gt(next_cpu_set(all), all);
}
