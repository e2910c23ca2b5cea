#include "pipeline/engine/remote_prefetch.h"

#include "io/remote/remote.h"

/* Until sizes are known, a run counts as so large that the first ones cannot flood the cache. */
#define FIRST_RUN_BYTES (1 << 20)
/* The mean follows about so many runs. */
#define MEAN_RUNS 8

bool hr_remote_prefetch_init(hr_remote_prefetch *prefetch, int seats, int64_t most_bytes)
{
    hr_prefetcher *prefetchers = hr_calloc((size_t)seats, sizeof *prefetchers);
    if (!prefetchers) return false;
    *prefetch = (hr_remote_prefetch){.prefetchers = prefetchers,
                                     .seats = seats,
                                     .run_bytes = FIRST_RUN_BYTES,
                                     .most_bytes = most_bytes};
    return true;
}

void hr_remote_prefetch_free(hr_remote_prefetch *prefetch)
{
    for (int seat = 0; seat < prefetch->seats; seat++)
        hr_prefetcher_free(&prefetch->prefetchers[seat]);
    hr_free(prefetch->prefetchers);
}

bool hr_remote_prefetch_has_room(const hr_remote_prefetch *prefetch)
{
    return prefetch->unparsed_runs * prefetch->run_bytes < prefetch->most_bytes;
}

void hr_remote_prefetch_begin(hr_remote_prefetch *prefetch, hr_planned_run *planned)
{
    if (!prefetch->unparsed) prefetch->unparsed = planned;
    prefetch->unparsed_runs++;
}

int64_t hr_remote_prefetch_read(hr_remote_prefetch *prefetch, int seat, const hr_workload *workload,
                                hr_planned_run *planned)
{
    hr_prefetcher *prefetcher = &prefetch->prefetchers[seat];
    hr_run *run = &planned->run;
    /* The cache holds whole grains, so a record takes up to one more than its own size. */
    int64_t bytes = HR_REMOTE_GRAIN;
    run->status = hr_prefetch_slice(prefetcher, workload, &planned->slice, &bytes, &run->failure);
    /* The I/O pool has too many seats for each to keep room for the largest record. */
    hr_prefetcher_trim(prefetcher);
    return bytes;
}

void hr_remote_prefetch_measure(hr_remote_prefetch *prefetch, int64_t bytes)
{
    prefetch->run_bytes += (bytes - prefetch->run_bytes) / MEAN_RUNS;
}

bool hr_remote_prefetch_has_run(const hr_remote_prefetch *prefetch)
{
    return prefetch->unparsed && prefetch->unparsed->state == HR_RUN_PLANNED;
}

hr_planned_run *hr_remote_prefetch_take(hr_remote_prefetch *prefetch)
{
    hr_planned_run *planned = prefetch->unparsed;
    prefetch->unparsed = planned->next;
    prefetch->unparsed_runs--;
    return planned;
}

void hr_remote_prefetch_clear(hr_remote_prefetch *prefetch)
{
    prefetch->unparsed = NULL;
    prefetch->unparsed_runs = 0;
}
