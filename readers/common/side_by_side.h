/* Sources side by side: record n has the fields of record n of each. */
#pragma once

#include "core/source/source.h"

/* Frozen: a shuffle's order depends on the blocks. A child's block is loaded again for each block
 * of the joined source that it overlaps, so none may be large. */
#define HR_SIDE_BY_SIDE_BLOCK_RECORDS 256

/* All that it points to outlives the source. */
typedef struct hr_side_by_side_plan {
    hr_source **children;
    hr_strings names;  /* one per child */
    hr_strings titles; /* what messages call them */
    int64_t block_records;
    hr_pool *pool;
} hr_side_by_side_plan;

/* Takes over the children, and counts their records. The caller closes `*source`, also after a
 * failure. */
hr_status hr_side_by_side_open(const hr_side_by_side_plan *plan, hr_source **source, hr_error *err);
