/* Plans the loads of a source with clusters. A pass is the blocks of many consecutive turns. They
 * are sorted by their place in the source and cut into jobs, so that a page is inflated once for
 * all that a pass needs of it. Less memory gives more passes, and never another order.
 *
 * The caller holds one lock around all calls. */
#pragma once

#include "core/source/source.h"

typedef struct hr_pass_entry {
    int64_t part, bytes;
    uint64_t load; /* the caller's number for it */
} hr_pass_entry;

typedef struct hr_passes {
    const hr_source *source;
    bool shuffles;
    int64_t sharers;     /* the loaders that divide the source's memory */
    int most_jobs;       /* at once */
    int64_t pass_bytes;  /* at most */
    size_t most_ahead;   /* blocks */
    int64_t ahead_bytes; /* of the blocks that were added and have not been taken */
    int64_t taken_bytes; /* so far, until that no longer matters */

    hr_pass_entry *entries; /* of the last pass */
    size_t count, claimed;
    int64_t bytes;
} hr_passes;

/* `jobs` could run at once, and `memory` is for their work. False when out of memory. */
bool hr_passes_init(hr_passes *passes, const hr_source *source, bool shuffles, int jobs,
                    int64_t memory, int64_t sharers);
void hr_passes_free(hr_passes *passes);

/* Whether the next pass is due, with so many blocks ahead and jobs running. One that `starts_epoch`
 * may never be asked for, and so waits until the last moment. */
bool hr_passes_is_due(const hr_passes *passes, size_t ahead, int running, bool starts_epoch);
/* Also drops the jobs that are left of the last one. */
void hr_passes_begin(hr_passes *passes);
/* Returns the block's bytes, or 0 if the pass is full. */
int64_t hr_passes_add(hr_passes *passes, int64_t part, uint64_t load);
/* A block of those bytes is no longer ahead. */
void hr_passes_take(hr_passes *passes, int64_t bytes);

static inline bool hr_passes_has_job(const hr_passes *passes)
{
    return passes->claimed < passes->count;
}

/* The entries of the next job, with rising parts. They last until the next pass begins. */
const hr_pass_entry *hr_passes_claim(hr_passes *passes, size_t *count);
