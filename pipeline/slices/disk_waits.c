#include "pipeline/slices/disk_waits.h"

#include <sys/resource.h>

/* Reading ahead starts after so many jobs in a row have slept. */
#define SLEEPS_TO_START 3
/* Each start that was of no use makes the next need four times the sleeps, so many times over. */
#define MOST_FALSE_STARTS 8

long hr_thread_sleeps(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_nvcsw : 0;
}

static void count_sleepy_job(hr_disk_waits *waits)
{
    int needed = SLEEPS_TO_START << (2 * atomic_load(&waits->false_starts));
    int in_a_row = atomic_fetch_add(&waits->sleepy_jobs, 1) + 1;
    if (in_a_row >= needed) atomic_store(&waits->active, true);
}

bool hr_disk_waits_count(hr_disk_waits *waits, bool slept)
{
    /* Reading first keeps the threads of a warm dataset from writing to a line that they share. */
    if (!slept && atomic_load_explicit(&waits->sleepy_jobs, memory_order_relaxed))
        atomic_store(&waits->sleepy_jobs, 0);
    if (slept && !atomic_load(&waits->active)) count_sleepy_job(waits);
    return atomic_load_explicit(&waits->active, memory_order_relaxed);
}

void hr_disk_waits_end(hr_disk_waits *waits, bool was_useful)
{
    int false_starts = atomic_load(&waits->false_starts);
    if (false_starts < MOST_FALSE_STARTS) false_starts++;
    atomic_store(&waits->false_starts, was_useful ? 0 : false_starts);
    atomic_store(&waits->sleepy_jobs, 0);
    atomic_store(&waits->active, false);
}
