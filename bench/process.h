/* For benchmarks that watch their own process. */
#pragma once

#include <headrace/headrace.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static inline double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* A line of /proc/self/status, such as "Threads:". Sizes are in KiB. */
static inline long process_status(const char *name)
{
    char line[256];
    long value = -1;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, name, strlen(name)) == 0) value = strtol(line + strlen(name), NULL, 10);
    if (status) fclose(status);
    return value;
}

static inline void require(int holds, const hr_error *err)
{
    if (holds) return;
    fprintf(stderr, "%s\n", err->message);
    exit(1);
}
