/* Sources side by side: record n has the fields of record n of each. */
#pragma once

#include "core/source/source.h"

/* A child's block is loaded again for each block of the zip that it overlaps, so none may be
 * large. */
#define HR_ZIP_BLOCK_RECORDS 256

/* All that it points to outlives the source. */
typedef struct hr_zip_plan {
    hr_source **children;
    hr_strings names;  /* one per child */
    hr_strings titles; /* what messages call them */
    int64_t block_records;
    hr_pool *pool;
} hr_zip_plan;

/* Takes over the children, and counts their records. The caller closes `*source`, also after a
 * failure. */
hr_status hr_zip_open(const hr_zip_plan *plan, hr_source **source, hr_error *err);
