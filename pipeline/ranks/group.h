/* The ranks of one reader, in step. Its batch is a batch of each, joined in their order.
 *
 * Its position has the epoch, the steps of that epoch so far, and a history id for the positions of
 * all ranks. The first two are the same on all ranks, at any world size. */
#pragma once

#include "pipeline/ranks/rank_reader.h"

typedef struct hr_rank_group hr_rank_group;

/* What it points to outlives the group. */
typedef struct hr_rank_group_options {
    hr_rank_reader *ranks;
    int64_t count;
    const hr_allocator *allocator; /* of the joined batches, or NULL */
    int64_t prefetch;              /* of each rank */
    int64_t lead;                  /* a later stage may be so many batches ahead of the consumer */
    /* Each rank goes through the epochs at its own pace, so the group's stays the first. */
    bool keeps_epoch;
} hr_rank_group_options;

/* NULL when out of memory, which hr_rank_group_free() accepts. */
hr_rank_group *hr_rank_group_create(const hr_rank_group_options *options);
/* After the ranks, whose jobs write into its batches. */
void hr_rank_group_free(hr_rank_group *group);

/* These three are as for a stage. */
hr_status hr_rank_group_next(hr_rank_group *group, int64_t deadline, hr_stage_result *result,
                             hr_error *err);
hr_status hr_rank_group_seek(hr_rank_group *group, const hr_position *position, hr_error *err);
hr_position hr_rank_group_position(const hr_rank_group *group);

/* The rest may run beside the stage, on one thread at a time. */

/* Room for the positions of all ranks. */
hr_position *hr_rank_group_list(hr_rank_group *group);
/* Fills that with what one of the group's latest positions stands for. */
hr_status hr_rank_group_recall(hr_rank_group *group, const hr_position *position, hr_error *err);
/* The reverse: returns a history id for what it holds. */
int64_t hr_rank_group_remember(hr_rank_group *group);
/* The rank whose batch is due next. */
hr_rank_reader *hr_rank_group_awaited(hr_rank_group *group);
/* The nanoseconds that taking and joining the batches has cost, which one thread does. */
int64_t hr_rank_group_joining(const hr_rank_group *group);
