/* What a loop keeps for its gradient: the state with which each turn began. The gradient runs the
 * turns again, from last to first. */
#pragma once

#include "ops/control/nested.h"

typedef struct hr_loop {
    int64_t sub_block;
    bool is_test;
    hr_strings saved;

    hr_env *body;
    hr_slot **slots; /* of `saved` */
    size_t turns;
    hr_buf history; /* of hr_turn *, kept from run to run */
} hr_loop;

typedef struct hr_turn {
    hr_rng rng;
    hr_variable values[]; /* of `saved`; one that had no value has none here */
} hr_turn;

void hr_make_while_gradient(hr_backward *pass, const hr_op_desc *op);

static inline hr_status hr_copy_or_clear(hr_variable *to, const hr_variable *from, hr_error *err)
{
    if (from->tensor.dtype) return hr_variable_copy(to, from, err);
    hr_variable_clear(to);
    return HR_OK;
}
