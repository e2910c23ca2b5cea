/* What this CPU can do, and how much of it this process may use. */
#pragma once

#include "core/base/error.h"

#if defined(__x86_64__)
#define HR_X86 1
/* A kernel carries its tier as an attribute, so no file needs flags of its own. */
#define HR_TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,f16c,lzcnt,popcnt,movbe")))
#define HR_TARGET_AVX512 \
    __attribute__((      \
        target("avx2,bmi,bmi2,f16c,lzcnt,popcnt,movbe,avx512f,avx512bw,avx512dq,avx512vl")))
/* Ice Lake, Zen 4 and later: for kernels of the AVX-512 tier that also ask hr_cpu_has_vbmi(). */
#define HR_TARGET_AVX512_VBMI                                                                \
    __attribute__((target("avx2,bmi,bmi2,f16c,lzcnt,popcnt,movbe,avx512f,avx512bw,avx512dq," \
                          "avx512vl,avx512vbmi,avx512vbmi2,avx512vnni")))
#else
#define HR_X86 0
#endif

typedef enum hr_cpu_tier { HR_CPU_C, HR_CPU_AVX2, HR_CPU_AVX512 } hr_cpu_tier;

hr_cpu_tier hr_cpu_supported(void);
bool hr_cpu_has_vbmi(void);
/* The supported tier, capped by HEADRACE_CPU. Fails if that names no tier. */
hr_status hr_cpu_select(hr_cpu_tier *tier, hr_error *err);
const char *hr_cpu_name(hr_cpu_tier tier);

/* The cores that affinity and cgroup quota leave to this process; at least 1. */
int hr_cpu_cores(void);
/* `cores`, capped by the quotas under `mount` of the groups that `groups_file` lists. */
int hr_cpu_cores_under(int cores, const char *groups_file, const char *mount);
