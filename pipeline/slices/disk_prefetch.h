/* When the pool's threads keep waiting for a disk, threads of its own prefetch what comes next,
 * many reads at once. On a warm dataset none ever starts. Any thread may report to it. */
#pragma once

#include "pipeline/slices/disk_waits.h"
#include "pipeline/slices/run_parser.h"

typedef struct hr_disk_prefetch hr_disk_prefetch;

/* What the pool's jobs read, and so what a turn in the epoch counts. */
typedef enum hr_prefetch_unit { HR_PREFETCH_RECORDS, HR_PREFETCH_BLOCKS } hr_prefetch_unit;

/* `workload` outlives it. `memory` is for its blocks. NULL when out of memory. */
hr_disk_prefetch *hr_disk_prefetch_create(const hr_workload *workload, int64_t memory);
/* Waits for the reads under way. Accepts NULL. */
void hr_disk_prefetch_free(hr_disk_prefetch *prefetch);
/* Waits for the reads under way, and begins none before the next report. */
void hr_disk_prefetch_halt(hr_disk_prefetch *prefetch);

/* Tells of a job of the pool: the turn of the last record or block that it read, and whether it had
 * to sleep. */
void hr_disk_prefetch_report(hr_disk_prefetch *prefetch, hr_prefetch_unit unit, int64_t epoch,
                             int64_t turn, bool slept);
/* Likewise for a job that has parsed loaded records, and read the files that they name. Its slice
 * is still out. A prefetch takes this kind of report or the other, not both. */
void hr_disk_prefetch_report_slice(hr_disk_prefetch *prefetch, const hr_order_slice *slice,
                                   bool slept);
