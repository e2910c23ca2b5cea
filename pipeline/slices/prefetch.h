/* Reads records before they are parsed and throws their bytes away, so that the parser finds them
 * in a cache: the system's for a disk, the remote's for a URL. It changes nothing but speed. */
#pragma once

#include "pipeline/chain/file_fetcher.h"
#include "pipeline/slices/run_parser.h"

/* One thread's. Zeroed at first. */
typedef struct hr_prefetcher {
    hr_sample sample;
    hr_cursor cursor;
    hr_file_fetcher files; /* in place of `sample`, where the rows name files */
} hr_prefetcher;

/* Reads this rank's records of a slice, but for those whose samples the chain has kept, and adds
 * their size to `*bytes`. Bad content is no failure: it is left for the parser to meet. */
hr_status hr_prefetch_slice(hr_prefetcher *prefetcher, const hr_workload *workload,
                            const hr_order_slice *slice, int64_t *bytes, hr_error *err);
/* Frees the room that the last record took. */
void hr_prefetcher_trim(hr_prefetcher *prefetcher);
void hr_prefetcher_free(hr_prefetcher *prefetcher);
