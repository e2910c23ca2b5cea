/* Lets a kernel's test visit every set of features that this machine can run:
 *
 *     for (hr_cpu_flags cpu = HR_CPU_C; cpu <= hr_cpu_supported(); cpu = next_cpu_set(cpu))
 */
#pragma once

#include "core/base/cpu.h"

/* After the last set, which is hr_cpu_supported(), gives a greater number. */
static inline hr_cpu_flags next_cpu_set(hr_cpu_flags cpu)
{
    hr_cpu_flags all = hr_cpu_supported(), next = cpu + 1;
    while (next < all && hr_cpu_without(all, ~next) != next) next++;
    return next;
}

/* One of those sets, evenly by `number`. */
static inline hr_cpu_flags some_cpu_set(uint64_t number)
{
    uint64_t count = 1;
    for (hr_cpu_flags cpu = HR_CPU_C; cpu < hr_cpu_supported(); cpu = next_cpu_set(cpu)) count++;
    hr_cpu_flags cpu = HR_CPU_C;
    for (uint64_t i = 0; i < number % count; i++) cpu = next_cpu_set(cpu);
    return cpu;
}
