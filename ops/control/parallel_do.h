/* A block that runs once for each place, on a share of the batch. */
#pragma once

#include "ops/control/nested.h"

typedef struct hr_batch_share {
    hr_env *env;
    hr_slot **inputs, **outputs;
    hr_buf *offsets; /* of each input's slice */
} hr_batch_share;

typedef struct hr_parallel {
    int64_t sub_block;
    bool use_nccl;

    hr_batch_share *shares;
    int share_count, input_count;
    int active; /* in this run: no more than there are samples */
    hr_join_room room;
} hr_parallel;

/* Sets `output` to the values of `parts`, one for each active share, joined along dimension 0. */
hr_status hr_join_shares(hr_slot *output, hr_variable *const *parts, int count, hr_join_room *room,
                         hr_error *err);
/* The same for their sum. */
hr_status hr_sum_shares(hr_slot *output, hr_variable *const *parts, int count, hr_error *err);
void hr_make_parallel_gradient(hr_backward *pass, const hr_op_desc *op);
