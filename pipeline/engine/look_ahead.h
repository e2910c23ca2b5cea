/* How far a reader works ahead of its consumer, and how much memory it keeps for that.
 *
 * It usually stops at `depth` batches. But when the consumer has nothing to take although so much
 * is under way, one slow job is holding it all up, perhaps on a thread that has lost its core. The
 * other threads then overtake that job, for as long as what they make fits in memory.
 *
 * The caller holds one lock around all calls. */
#pragma once

#include "queues/batch/batcher.h"
#include "queues/order/order.h"

typedef struct hr_look_ahead {
    const hr_order *order;
    hr_batch_pool *batch_pool, *run_pool;
    int64_t memory;        /* for the order, the runs and the batches, or HR_UNLIMITED */
    int64_t overtaking;    /* the bytes that may wait behind a slow job, memory permitting */
    int64_t lent_bytes;    /* that a batch takes as soon as it is planned */
    int64_t spare_batches; /* that are kept whatever they weigh */
    int64_t spare_runs;    /* likewise */
    int64_t batch_bytes;   /* the most seen, or foreseen */
    int64_t bucket_bytes;  /* of the records that a sorter holds */
    double record_bytes;   /* that a record adds to its run, as a running mean */
    int64_t skip_bytes;    /* of the irregular records of runs that wait to be committed */
    int64_t collating;     /* drafts, which the caller counts */
    int64_t depth;
} hr_look_ahead;

void hr_look_ahead_init(hr_look_ahead *ahead, const hr_order *order, const hr_batcher *batcher,
                        int seats, int64_t memory, bool page_locked);
/* Leaves it its share, if it is that of one of so many virtual ranks of a process. */
void hr_look_ahead_divide(hr_look_ahead *ahead, int64_t ranks);
/* Sets the depth, to `wanted` if memory allows, and tells the pools what to keep. */
void hr_look_ahead_set_depth(hr_look_ahead *ahead, int64_t wanted);
/* A run that has records was parsed; any run was committed. */
void hr_look_ahead_weigh_run(hr_look_ahead *ahead, const hr_run *run);
void hr_look_ahead_forget_run(hr_look_ahead *ahead, const hr_run *run);
void hr_look_ahead_weigh_batch(hr_look_ahead *ahead, const hr_host_batch *batch);
/* Padders make a batch far larger than its runs, and many may be collated before one is weighed. So
 * a parsed run stands for a batch of `records` like its own. True if that is the largest so far. */
bool hr_look_ahead_foresee_batch(hr_look_ahead *ahead, const hr_run *run, int64_t records);

/* Whether there is memory for one more batch, beside that for so many records still to be parsed:
 * within the depth, and beyond it. */
bool hr_look_ahead_has_room(const hr_look_ahead *ahead, int64_t unparsed);
bool hr_look_ahead_can_overtake(const hr_look_ahead *ahead, int64_t unparsed);
