/* The only place where C tests sleep. A verdict must never depend on how long a sleep takes: wait
 * for the event itself. tests/tooling/test_sleeping.py keeps other sleeps out. */
#pragma once

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Long enough for a busy machine under a sanitizer. Only a test that fails waits it out. */
enum { PATIENCE_SECONDS = 120 };

/* Stands in for a slow disk, server or device. The test must pass however long this takes. */
static inline void simulate_latency(long microseconds)
{
    struct timespec left = {microseconds / 1000000, microseconds % 1000000 * 1000};
    while (nanosleep(&left, &left) != 0 && errno == EINTR) continue;
}

static inline time_t monotonic_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

/* It aborts, since an assertion of Criterion's cannot end a test from another thread. */
static inline void pause_between_polls(time_t start, const char *condition)
{
    if (monotonic_seconds() - start > PATIENCE_SECONDS) {
        fprintf(stderr, "waited in vain for %s\n", condition);
        abort();
    }
    simulate_latency(200);
}

/* Polls a condition on any thread, and fails the test if it never comes true. */
#define wait_until(condition)                                             \
    do {                                                                  \
        time_t wait_start = monotonic_seconds();                          \
        while (!(condition)) pause_between_polls(wait_start, #condition); \
    } while (0)
