/* Tells from how often the pool's jobs sleep whether they keep waiting for a disk. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

/* Zeroed is ready. */
typedef struct hr_disk_waits {
    atomic_int sleepy_jobs, false_starts;
    atomic_bool active;
} hr_disk_waits;

/* How often this thread has slept so far. */
long hr_thread_sleeps(void);
/* Counts a job, on any thread. Returns whether reading ahead is called for. */
bool hr_disk_waits_count(hr_disk_waits *waits, bool slept);
/* Says that it no longer is, and whether it was of any use. Jobs also sleep for reasons that it
 * cannot mend, such as a parser's lock. */
void hr_disk_waits_end(hr_disk_waits *waits, bool was_useful);
