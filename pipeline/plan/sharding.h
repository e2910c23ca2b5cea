/* Chooses how the ranks divide an epoch, so that each reads little and all take equal steps. */
#pragma once

#include "pipeline/open/origin.h"

/* Either all ranks have the whole order and each parses every so many of its positions, or a rank
 * has a shard: an order of its own, all of which it parses. */
typedef struct hr_sharding {
    hr_shard shard;       /* zeroed for the whole order */
    int64_t limit;        /* of this rank's order; INT64_MAX for none */
    int64_t rank, stride; /* the positions of that order that this rank parses */
    bool by_position;     /* each position has its row in a batch, even if its record is left out */
    int64_t steps;        /* that an epoch is filled up to, or 0 */
    hr_last_batch last_batch;
    bool shortens;     /* its `last_step` follows from the number of records */
    int64_t last_step; /* see hr_batching */
} hr_sharding;

/* `whole` is the order of all ranks together, whose source may get counted. `emits`: the chain may
 * make several samples of a record. Also for a reader that has no ranks.  */
hr_status hr_sharding_choose(const hr_resolved_options *options, const hr_selection *whole,
                             bool emits, const hr_origin *origin, hr_sharding *sharding,
                             hr_error *err);
/* The `last_step` of a sharding that shortens, for so many records of all ranks. */
int64_t hr_last_step(int64_t records, int64_t batch_size, hr_shard shard, hr_notes *notes);
