/* The batcher's inside, for its ways of grouping rows into batches. */
#pragma once

#include "queues/batch/batcher.h"
#include "queues/batch/bin_packing.h"

/* Rows of a run that are one to a record, or all of one record. */
typedef struct hr_segment {
    hr_run *run;
    int64_t first, count;
    hr_position start;
    bool one_record;
} hr_segment;

/* False when out of memory. The first three run in order, so they only choose pieces. */
typedef struct hr_grouping {
    bool (*add)(hr_batcher *batcher, const hr_segment *segment);
    /* At the end of an epoch. */
    bool (*flush)(hr_batcher *batcher);
    /* Delivers a batch of padding. */
    bool (*fill_up)(hr_batcher *batcher);
    /* Copies a draft's pieces into its host batch. */
    bool (*collate)(const hr_batcher *batcher, const hr_draft *draft);
} hr_grouping;

struct hr_batcher {
    /* These never change, and are all that collating reads. */
    const hr_batching *batching;
    const hr_grouping *grouping;
    hr_batch_pool *batch_pool, *run_pool;
    hr_placements *placements;
    hr_placements *windows; /* apart, lest every placement come to be as large as one of these */
    bool lends, varies;
    bool always_collates; /* even a draft without pieces */

    hr_buf *deliveries;
    hr_position reached; /* after the rows so far */
    int64_t bytes;       /* read since the last batch */
    bool flushed;
    bool epoch_is_empty; /* so far, and from its start */
    /* Of a position that was sought, what is still to be passed over. */
    int64_t emitted, used, replayed;
    int64_t passed_over;  /* the records before the end of the last batch that was replayed */
    int64_t steps, skips; /* of this epoch */
    hr_buf source_skips;  /* by source, for max_errors: those of `skips` in its latest pass */
    int64_t idle_records; /* the last ones, which have added nothing to a batch */

    hr_draft draft; /* the next batch, or a whole bucket */

    hr_position bucket_start;
    int64_t longest; /* no row of the bucket is longer */
    hr_buf bucket, sorted, cuts;

    hr_packing_counts packed; /* for the next delivery */
    hr_draft window;          /* the documents that wait to be fitted into rows */
    hr_position window_start;
    hr_bin_packer bin_packer;
};

extern const hr_grouping hr_bucketing, hr_packing, hr_fitting, hr_presorted;

/* For hr_presorted: before a run's rows are added, and after. */
hr_status hr_presorted_check_shapes(const hr_batcher *batcher, const hr_run *run, hr_error *err);
bool hr_presorted_end_run(hr_batcher *batcher, const hr_run *run);

/* The position before a segment's row, which may be its count. */
hr_position hr_segment_position(const hr_segment *segment, int64_t row);
/* Adds rows of a run to the batcher's draft as one piece, without counting them. */
bool hr_batcher_add_piece(hr_batcher *batcher, const hr_run *run, int64_t first, int64_t count);
/* Leaves the draft empty, also when it fails. */
bool hr_batcher_deliver(hr_batcher *batcher, hr_draft *draft, int64_t samples, hr_position after);
/* Delivers the rows so far, perhaps none, padded to a batch that has the runs' columns. */
bool hr_batcher_deliver_padded(hr_batcher *batcher);

/* Collates for a grouping whose batches have the runs' columns. */
bool hr_collate_rows(const hr_batcher *batcher, const hr_draft *draft);

/* Once it has, no more rows are added, so that the failure does not depend on where runs end. */
static inline bool hr_batcher_has_given_up(const hr_batcher *batcher)
{
    int64_t most = batcher->batching->most_idle_records;
    return most && batcher->idle_records >= most;
}

/* For both ways of packing. The draft has counted its rows and elements. */
bool hr_packing_deliver(hr_batcher *batcher, hr_position after);
bool hr_packing_flush(hr_batcher *batcher);
bool hr_packing_fill_up(hr_batcher *batcher);
