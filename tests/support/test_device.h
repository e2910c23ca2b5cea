/* A device for tests, made of host threads. Each stream runs on its own thread, after random
 * delays. Its memory starts as garbage, is spoilt when freed, and a copy that confuses it with
 * the host's fails. What it shows is never a GPU result. */
#pragma once

#include "core/device/device.h"

#include <stdlib.h>

/* All zero is a device that is as fast as it can be and never fails. */
typedef struct test_device_settings {
    int max_delay_us;     /* before about one piece of queued work in four */
    int copy_us;          /* that each copy takes at least */
    size_t memory;        /* of the device; 0 for 1 GiB */
    int64_t failing_call; /* counts calls that can fail, from 1; that one fails */
} test_device_settings;

typedef struct test_device_counts {
    int64_t calls; /* that can fail */
    int64_t copies_to_device, copies_to_host, bytes_to_device, launches, products;
    int64_t allocations; /* made, of either kind */
    int64_t live;        /* allocations, streams and events that have not been freed */
    int64_t pageable_uploads;
} test_device_counts;

/* "test:0", which hr_device_get() finds from the first call on. Every call replaces the settings,
 * and zeroes the counts but `live`. */
hr_device *test_device(test_device_settings settings);
test_device_counts test_device_count(void);

/* For Criterion suites named `*_gpu`, which ./dev gpu-check runs. Declares `variable` as the device
 * that HEADRACE_TEST_GPU names, which must then exist. Without it: cuda:0, or the test is skipped.
 */
#define GPU_OR_SKIP(variable)                                                             \
    hr_error gpu_error;                                                                   \
    hr_device *variable = gpu_under_test(&gpu_error);                                     \
    if (!(variable) && !getenv("HEADRACE_TEST_GPU")) cr_skip_test("needs an NVIDIA GPU"); \
    cr_assert(variable, "%s", gpu_error.message)
hr_device *gpu_under_test(hr_error *err);
