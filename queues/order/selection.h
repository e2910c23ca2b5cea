/* Which records an epoch has, and in what order. With the source, this decides the stream. */
#pragma once

#include "core/random/permutation.h"
#include "core/source/source.h"
#include "queues/order/mixture.h"
#include "queues/order/shared_streams.h"
#include "queues/order/subset.h"

/* Frozen: the order of a buffer shuffle depends on it. A window draws from about so many blocks. */
#define HR_BLOCKS_PER_WINDOW 128

typedef enum hr_shuffle { HR_SHUFFLE_NONE, HR_SHUFFLE_GLOBAL, HR_SHUFFLE_BUFFER } hr_shuffle;

/* How a rank gets an order of its own. */
typedef enum hr_shard_kind {
    HR_SHARD_NONE,      /* all ranks have the whole order */
    HR_SHARD_POSITIONS, /* of a computed order, every so many */
    HR_SHARD_RANGE,     /* an equal range of records, with the blocks in the epoch's order */
    HR_SHARD_FILES,     /* streams are dealt out */
    HR_SHARD_RECORDS,   /* each rank loads every block, and keeps every so many records */
    /* These two are for virtual ranks. */
    HR_SHARD_PARTS, /* an equal range of the blocks in the epoch's order, whatever they hold */
    HR_SHARD_GROUPS /* streams are dealt to groups of neighbours, and their records within those */
} hr_shard_kind;

typedef struct hr_shard {
    hr_shard_kind by;
    int64_t rank, ranks;
    int64_t rotation; /* by so many ranks, the shares move on in each epoch */
    int64_t groups;
    bool by_size; /* the ranks of a group get equal bytes, and not equal numbers of records */
} hr_shard;

/* The rank whose share of the first epoch this one has in that epoch. */
static inline int64_t hr_shard_rank(const hr_shard *shard, int64_t epoch)
{
    if (!shard->rotation) return shard->rank;
    int64_t ranks = shard->ranks;
    return (shard->rank + ranks - epoch % ranks * shard->rotation % ranks) % ranks;
}

/* Among so many ranks, the records of one stream are dealt. */
static inline int64_t hr_shard_shares(const hr_shard *shard)
{
    return shard->by == HR_SHARD_GROUPS ? shard->ranks / shard->groups : 1;
}

/* How many of the numbers below `end` fall to a rank, if they are dealt out in turn. */
static inline int64_t hr_dealt(int64_t end, int64_t rank, int64_t ranks)
{
    return end / ranks + (rank < end % ranks);
}

/* Where a rank's equal range of them starts. The first ranks take one more each, where they do not
 * come out even. */
static inline int64_t hr_range_start(int64_t end, int64_t rank, int64_t ranks)
{
    return end / ranks * rank + HR_MIN(end % ranks, rank);
}

typedef struct hr_selection {
    hr_source *source; /* counted, for a subset or the global shuffle */
    hr_shuffle shuffle;
    uint64_t seed, split_seed;
    int64_t buffer_size, buffer_bytes;
    /* One of the next three at most. */
    hr_split split;
    hr_index_list indices;
    hr_mixture mixture;
    bool stratified; /* `indices` were chosen by a split */
    hr_shard shard;
    int64_t given_limit;       /* over all ranks; 0 for none */
    int64_t limit;             /* of this rank's order; INT64_MAX for none */
    int64_t fetch_ahead_bytes; /* if the source is read over a network: how much is fetched ahead */
    /* For a virtual rank, and otherwise zeroed. Their numbers do not shape the stream. */
    int64_t ranks_per_process;         /* virtual ones, or 0 */
    int64_t stream_sharers;            /* of those, the ones that read this one's streams */
    hr_shared_streams *shared_streams; /* if the source has streams */
    const hr_allocator *shared_memory; /* for blocks and rows, if the process has several */
} hr_selection;

/* Frozen: every order and random draw of a seed depends on these values, which say what a key is
 * for. */
typedef enum hr_purpose {
    HR_FOR_ORDER = 1,
    HR_FOR_WINDOWS = 2,
    HR_FOR_SAMPLES = 3,
    HR_FOR_SPLIT = 4,
    HR_FOR_BUCKETS = 5,
    HR_FOR_MIXTURE = 6
} hr_purpose;

/* Frozen: the same draws depend on the order of the parts. */
static inline uint64_t hr_epoch_key(uint64_t seed, int64_t epoch, hr_purpose purpose)
{
    return hr_key(hr_key(seed, purpose), (uint64_t)epoch);
}

static inline bool hr_is_virtual(const hr_selection *selection)
{
    return selection->ranks_per_process > 0;
}

static inline bool hr_takes_subset(const hr_selection *selection)
{
    return selection->split.given || selection->indices.items;
}

/* Whether the source would be read by index if the epoch took all of it. */
static inline bool hr_seeks_anyway(const hr_selection *selection)
{
    return selection->shuffle ? selection->shuffle == HR_SHUFFLE_GLOBAL
                              : selection->source->access == HR_ADDRESSABLE;
}

/* These two are for an order that is not computed. A block that is not wanted need not be loaded,
 * and one that was loaded keeps only the records of the subset. Its weight is that of all its
 * records, since those left out still take memory. */
bool hr_selection_wants_part(const hr_selection *selection, int64_t part);
int64_t hr_selection_weigh_and_sift(const hr_selection *selection, hr_block *block);

/* Whether any position of the order can be had without loading those before it. */
static inline bool hr_is_computed(const hr_selection *selection)
{
    if (selection->indices.items) return !selection->indices.sifts;
    bool in_file_order = !selection->shuffle && !selection->split.given;
    return selection->shuffle == HR_SHUFFLE_GLOBAL || selection->mixture.count ||
           (in_file_order && selection->source->access == HR_ADDRESSABLE);
}

/* The records of an epoch on all ranks, the limit aside. -1 if the source is not counted. */
static inline int64_t hr_selection_total(const hr_selection *selection)
{
    const hr_split *split = &selection->split;
    if (selection->mixture.count) return selection->mixture.records;
    if (selection->indices.items) return selection->indices.count;
    return split->given ? split->records : selection->source->count;
}

/* Frozen: the order of a mixture's further laps depends on their keys. */
static inline hr_permutation hr_record_order(const hr_selection *selection, int64_t epoch,
                                             int64_t lap)
{
    uint64_t key = hr_epoch_key(selection->seed, epoch, HR_FOR_ORDER);
    return hr_permutation_make(lap ? hr_key(key, (uint64_t)lap) : key,
                               hr_selection_total(selection));
}

static inline hr_permutation hr_block_order(const hr_selection *selection, int64_t epoch,
                                            int64_t blocks)
{
    return hr_permutation_make(hr_epoch_key(selection->seed, epoch, HR_FOR_ORDER), blocks);
}

/* The records of an epoch of this rank's order, or of its first lap. -1 if that is not known. */
static inline int64_t hr_selection_count_in(const hr_selection *selection, int64_t epoch)
{
    const hr_shard *shard = &selection->shard;
    int64_t count = hr_selection_total(selection);
    bool is_even = shard->by == HR_SHARD_POSITIONS || shard->by == HR_SHARD_RANGE;
    if (count < 0 || (shard->by && !is_even)) return -1;
    if (is_even) count = hr_dealt(count, hr_shard_rank(shard, epoch), shard->ranks);
    return HR_MIN(count, selection->limit);
}

/* The same of the first epoch. Where shares rotate, another may have one more or less. */
static inline int64_t hr_selection_count(const hr_selection *selection)
{
    return hr_selection_count_in(selection, 0);
}
