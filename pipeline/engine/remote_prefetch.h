/* Where records are read one by one and come over the network, a scout reads each first, off the
 * pool. It throws the bytes away, and the pool finds them in the remote's cache. */
#pragma once

#include "pipeline/engine/run_parser.h"

/* Zeroed at first. */
typedef struct hr_scout {
    hr_sample sample;
    hr_cursor cursor;
} hr_scout;

/* Whether records are read as they are parsed, and not before, with their blocks. */
static inline bool hr_needs_scouts(const hr_selection *selection)
{
    return hr_is_computed(selection) || selection->source->access == HR_ADDRESSABLE;
}

/* Reads this rank's records of a slice, and adds to `*bytes`. Bad content is left for parsing. */
hr_status hr_scout_read(hr_scout *scout, const hr_workload *workload, const hr_order_slice *slice,
                        int64_t *bytes, hr_error *err);
void hr_scout_free(hr_scout *scout);
