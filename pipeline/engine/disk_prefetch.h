/* The lane for reads that block. When the pool's threads keep waiting for a disk, threads of this
 * lane read what comes next, many at once, so that the pool finds it in the system's cache. They
 * throw the bytes away, so they change nothing but speed. On a warm dataset none ever starts. */
#pragma once

#include "queues/order/selection.h"

typedef struct hr_disk_prefetch hr_disk_prefetch;

typedef struct hr_disk_prefetch_options {
    const hr_selection *selection;
    int64_t rank, world_size;
    int64_t memory_limit; /* for its blocks; 0 for none */
    /* Optional: whether a record will not be read at all. */
    bool (*is_cached)(const void *data, int64_t index);
    const void *data;
} hr_disk_prefetch_options;

/* NULL when out of memory. */
hr_disk_prefetch *hr_disk_prefetch_create(const hr_disk_prefetch_options *options);
/* Waits for the reads under way. Accepts NULL. */
void hr_disk_prefetch_free(hr_disk_prefetch *prefetch);

/* How often this thread has slept so far. */
long hr_thread_sleeps(void);
/* Tells of a job of the pool: where in the epoch it read (the position of its last record, or its
 * last block's turn if `by_block`), and whether it had to sleep. */
void hr_disk_prefetch_report(hr_disk_prefetch *prefetch, int64_t epoch, int64_t place,
                             bool by_block, bool slept);
