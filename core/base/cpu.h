/* The features of this CPU that kernels may use. */
#pragma once

#include "core/base/error.h"

#if defined(__x86_64__)
#define HR_X86 1
/* A kernel carries its features as an attribute, so no file needs flags of its own. */
#define HR_TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,f16c,lzcnt,popcnt,movbe")))
#define HR_TARGET_AVX512 \
    __attribute__((      \
        target("avx2,bmi,bmi2,f16c,lzcnt,popcnt,movbe,avx512f,avx512bw,avx512dq,avx512vl")))
#define HR_TARGET_AVX512_VBMI                                                                \
    __attribute__((target("avx2,bmi,bmi2,f16c,lzcnt,popcnt,movbe,avx512f,avx512bw,avx512dq," \
                          "avx512vl,avx512vbmi,avx512vbmi2,avx512vnni")))
#else
#define HR_X86 0
#endif

#if defined(__AARCH64EL__) && defined(__ARM_NEON)
#define HR_ARM 1
#else
#define HR_ARM 0
#endif

/* A set of features, one bit each. It never holds a feature without those that it builds on, so a
 * kernel needs only its own bit tested. A new feature, such as SVE, takes a bit here, and in cpu.c
 * a row and a test in hr_cpu_supported(). */
typedef unsigned hr_cpu_flags;
enum {
    HR_CPU_C = 0,           /* none: plain C */
    HR_CPU_AVX2 = 1 << 0,   /* HR_TARGET_AVX2: Haswell, Zen and later */
    HR_CPU_AVX512 = 1 << 1, /* HR_TARGET_AVX512: Skylake-SP, Zen 4 and later */
    HR_CPU_VBMI = 1 << 2,   /* HR_TARGET_AVX512_VBMI: Ice Lake, Zen 4 and later */
    HR_CPU_NEON = 1 << 3,   /* every 64-bit Arm processor, so it needs no attribute */
};

hr_cpu_flags hr_cpu_supported(void);
/* `cpu` without the features in `unwanted`, and without all that build on them. */
hr_cpu_flags hr_cpu_without(hr_cpu_flags cpu, hr_cpu_flags unwanted);
/* The supported features that HEADRACE_CPU leaves. It is a list with commas, in which a tier's name
 * keeps no more than that tier, and `-feature` takes one feature away. */
hr_status hr_cpu_select(hr_cpu_flags *cpu, hr_error *err);
/* The name of the set's highest tier, as statistics give it. */
const char *hr_cpu_name(hr_cpu_flags cpu);
