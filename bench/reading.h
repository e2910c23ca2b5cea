/* Timing a C contender, and printing its reading for bench/contenders.py. */
#pragma once

#include "process.h"

#include <errno.h>
#include <stdint.h>

static inline void insist(int condition, const char *complaint)
{
    if (condition) return;
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, complaint);
    exit(1);
}

static inline double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Repeats `work`, which returns the samples that it did, for so many seconds. */
static inline void print_reading(int64_t (*work)(void *data), void *data, double seconds)
{
    double start = seconds_on(CLOCK_MONOTONIC), cpu = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    double samples = 0, wall;
    do {
        samples += (double)work(data);
        wall = seconds_on(CLOCK_MONOTONIC) - start;
    } while (wall < seconds);
    cpu = seconds_on(CLOCK_PROCESS_CPUTIME_ID) - cpu;

    printf("{\"samples_per_s\": %.1f, \"cpu_us_per_sample\": %.4f, \"peak_rss_mb\": %.1f}\n",
           samples / wall, cpu / samples * 1e6, (double)process_status("VmHWM:") * 1024 / 1e6);
}
