/* The one interface of everything that yields batches. One thread at a time calls a stage, and a
 * stage owns the stage that it reads from. */
#pragma once

#include "core/tensor/batch.h"

/* Where a stream goes on from. All zero but `epoch` is the start of that epoch. */
typedef struct hr_position {
    int64_t epoch;
    int64_t passes;  /* epochs that have ended since the last HR_END */
    int64_t records; /* of the epoch's order that lie before it */
    int64_t emitted; /* samples of the next record that were handed over already */
    int64_t used;    /* of what follows: batches of a bucket, elements of a document, a last step */
    /* Batches of this epoch so far, where their number is fixed. With no `records`, `emitted` or
     * `used`, these batches are made again and passed over. */
    int64_t steps;
    /* The shuffle window that holds the next record. */
    int64_t window_block;   /* its first block's turn in the epoch */
    int64_t window_row;     /* its first record in that block */
    int64_t window_records; /* of the epoch's order that lie before the window */
    /* Unless 0, the stage stands for several streams, and knows their positions by this number. */
    int64_t history_id;
} hr_position;

/* What has been handed over. */
typedef struct hr_stage_counts {
    int64_t batches, samples, skipped, bytes;
    int64_t waited; /* nanoseconds */
} hr_stage_counts;

/* Where next() puts what it gives. Zeroed, it counts from 0 and names no skipped record. */
typedef struct hr_stage_result {
    hr_batch *batch;        /* NULL unless HR_OK */
    hr_stage_counts counts; /* each call adds to them, whatever its status */
    /* Optional. next() calls it, on its own thread and in order, for each record that it skips. */
    void (*on_skip)(void *data, const hr_error *why);
    void *on_skip_data;
} hr_stage_result;

typedef struct hr_stage hr_stage;

typedef struct hr_stage_ops {
    /* HR_OK and a batch; HR_END, after which the next epoch follows; a failure, which repeats until
     * a reset; or HR_PENDING, if nothing has come when hr_now() reaches a `deadline` other than 0.
     * A stage that only a double buffer reads is never given a deadline. */
    hr_status (*next)(hr_stage *stage, int64_t deadline, hr_stage_result *result, hr_error *err);
    /* Drops what was made ahead, and goes on from a position. */
    hr_status (*reset)(hr_stage *stage, const hr_position *position, hr_error *err);
    /* The position after what next() has returned. */
    hr_position (*position)(const hr_stage *stage);
    void (*close)(hr_stage *stage);
} hr_stage_ops;

struct hr_stage {
    const hr_stage_ops *ops;
};

static inline hr_status hr_stage_read(hr_stage *stage, int64_t deadline, hr_stage_result *result,
                                      hr_error *err)
{
    result->batch = NULL;
    return stage->ops->next(stage, deadline, result, err);
}

/* The same with no deadline, for a caller that wants only the batch. */
static inline hr_status hr_stage_next(hr_stage *stage, hr_batch **batch, hr_error *err)
{
    hr_stage_result result = {0};
    hr_status rc = hr_stage_read(stage, 0, &result, err);
    *batch = result.batch;
    return rc;
}

static inline hr_status hr_stage_reset(hr_stage *stage, const hr_position *position, hr_error *err)
{
    return stage->ops->reset(stage, position, err);
}

static inline hr_position hr_stage_position(const hr_stage *stage)
{
    return stage->ops->position(stage);
}

static inline void hr_stage_close(hr_stage *stage)
{
    if (stage) stage->ops->close(stage);
}
