/* A consumer's work: it takes its time, and only then reads the batch. Launch it with a count of 1.
 */
#pragma once

#include "core/device/kernel.h"

#ifdef __CUDACC__
HR_KERNEL_HELPER void probe_pause(int64_t nanoseconds)
{
    uint64_t start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do {
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    } while ((int64_t)(now - start) < nanoseconds);
}
#else
#include "tests/support/waiting.h"
HR_KERNEL_HELPER void probe_pause(int64_t nanoseconds)
{
    simulate_latency(nanoseconds / 1000);
}
#endif

typedef struct probe_args {
    int64_t pause_ns;
    const uint8_t *bytes;
    int64_t size;
    const int64_t *offsets;
    int64_t offset_count;
    uint64_t *checksum; /* may be NULL */
} probe_args;

HR_KERNEL(probe, probe_args, args, index)
{
    if (args->pause_ns) probe_pause(args->pause_ns);
    uint64_t sum = 1;
    for (int64_t i = 0; i < args->size; i++) sum = sum * 1000003 + args->bytes[i];
    for (int64_t i = 0; i < args->offset_count; i++) sum = sum * 1000003 + args->offsets[i];
    if (args->checksum) args->checksum[index] = sum;
}
