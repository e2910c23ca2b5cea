/* Which records an epoch has, and in what order. With the source, this decides the stream. */
#pragma once

#include "core/permutation.h"
#include "core/source.h"

/* A shuffle window draws from about so many places. Users' streams depend on it. */
#define HR_BLOCKS_PER_WINDOW 128

typedef enum hr_shuffle { HR_SHUFFLE_NONE, HR_SHUFFLE_GLOBAL, HR_SHUFFLE_BUFFER } hr_shuffle;

/* The records that `permutation` puts at [from, to). */
typedef struct hr_split {
    bool given;
    hr_permutation permutation;
    int64_t from, to;
} hr_split;

typedef struct hr_selection {
    hr_source *source; /* counted, for a split or the global shuffle */
    hr_shuffle shuffle;
    uint64_t seed;
    int64_t buffer_size, buffer_bytes;
    hr_split split;
    int64_t limit; /* INT64_MAX for none */
} hr_selection;

/* What random numbers are drawn for. Users' streams depend on these values. */
typedef enum hr_purpose {
    HR_FOR_ORDER = 1,
    HR_FOR_WINDOWS,
    HR_FOR_SAMPLES,
    HR_FOR_SPLIT,
    HR_FOR_BUCKETS
} hr_purpose;

static inline uint64_t hr_epoch_key(uint64_t seed, int64_t epoch, hr_purpose purpose)
{
    return hr_key(hr_key(seed, purpose), (uint64_t)epoch);
}

/* Of a counted source's records, or of its split's. */
static inline hr_permutation hr_record_order(const hr_selection *selection, int64_t epoch)
{
    const hr_split *split = &selection->split;
    return hr_permutation_make(hr_epoch_key(selection->seed, epoch, HR_FOR_ORDER),
                               split->given ? split->to - split->from : selection->source->count);
}

static inline hr_permutation hr_block_order(const hr_selection *selection, int64_t epoch,
                                            int64_t blocks)
{
    return hr_permutation_make(hr_epoch_key(selection->seed, epoch, HR_FOR_ORDER), blocks);
}

/* The records of an epoch, or -1 if the source is not counted. */
static inline int64_t hr_selection_count(const hr_selection *selection)
{
    const hr_split *split = &selection->split;
    int64_t count = split->given ? split->to - split->from : selection->source->count;
    return HR_MIN(count, selection->limit);
}
