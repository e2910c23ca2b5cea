/* Where records are read one by one and come over the network, the I/O pool fetches each run before
 * the pool parses it, so that no seat waits for a server. The caller holds one lock around all
 * calls but hr_remote_prefetch_read(). */
#pragma once

#include "pipeline/engine/planned_runs.h"
#include "pipeline/slices/prefetch.h"

/* Zeroed, it is not in use. */
typedef struct hr_remote_prefetch {
    hr_prefetcher *prefetchers; /* by seat of the I/O pool */
    int seats;
    hr_planned_run *unparsed; /* the first run that nobody parses yet; all after it wait too */
    int64_t unparsed_runs;
    int64_t run_bytes; /* a running mean */
    int64_t most_bytes;
} hr_remote_prefetch;

/* Whether records are read as they are parsed, and not before, with their blocks. */
static inline bool hr_reads_while_parsing(const hr_selection *selection)
{
    return hr_is_computed(selection) || selection->source->access == HR_ADDRESSABLE;
}

/* `most_bytes` is what the remote's cache can keep until it is parsed. False when out of memory. */
bool hr_remote_prefetch_init(hr_remote_prefetch *prefetch, int seats, int64_t most_bytes);
void hr_remote_prefetch_free(hr_remote_prefetch *prefetch);

static inline bool hr_remote_prefetch_is_used(const hr_remote_prefetch *prefetch)
{
    return prefetch->prefetchers != NULL;
}

/* Whether one more run may be fetched. */
bool hr_remote_prefetch_has_room(const hr_remote_prefetch *prefetch);
/* Takes on the run that was planned last. */
void hr_remote_prefetch_begin(hr_remote_prefetch *prefetch, hr_planned_run *planned);
/* Fetches the run's records, and returns about how many bytes that took. A failure is the run's. */
int64_t hr_remote_prefetch_read(hr_remote_prefetch *prefetch, int seat, const hr_workload *workload,
                                hr_planned_run *planned);
/* Learns from what hr_remote_prefetch_read() returned. */
void hr_remote_prefetch_measure(hr_remote_prefetch *prefetch, int64_t bytes);

/* Whether the next run to be parsed has been fetched, and that run. */
bool hr_remote_prefetch_has_run(const hr_remote_prefetch *prefetch);
hr_planned_run *hr_remote_prefetch_take(hr_remote_prefetch *prefetch);
/* Forgets all runs. */
void hr_remote_prefetch_clear(hr_remote_prefetch *prefetch);
