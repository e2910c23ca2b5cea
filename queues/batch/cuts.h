/* Where the sorted rows of a bucket are cut into batches, and the order of those batches. */
#pragma once

#include "core/base/buf.h"
#include "core/random/rng.h"

typedef struct hr_cut {
    int64_t first, end;
} hr_cut;

/* Adds a batch at the end, or with `shuffles` at a random place. False when out of memory.
 * Frozen: the order of a bucket's batches depends on this one draw for each. */
static inline bool hr_cuts_add(hr_buf *cuts, hr_cut next, bool shuffles, hr_rng *rng)
{
    size_t made = HR_BUF_COUNT(*cuts, hr_cut);
    if (!hr_buf_append(cuts, &next, sizeof next)) return false;
    hr_cut *all = HR_BUF_ITEMS(*cuts, hr_cut);
    size_t other = shuffles ? hr_rng_below(rng, made + 1) : made;
    all[made] = all[other];
    all[other] = next;
    return true;
}
