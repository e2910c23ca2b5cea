/* The backward pass, as the gradient makers of ops with a sub-block use it. */
#pragma once

#include "executor/op/op.h"

/* It walks the ops of a block from last to first, and keeps for each variable the contributions to
 * the gradient of the value that it has at that point. */
struct hr_backward {
    hr_program *program;
    int block, target; /* where the forward ops are, and where the new ones go */
    size_t at;         /* the op being passed */
    hr_name_map wanted, needs, pending, last_write, results;
    hr_block_desc emitted;
    hr_block_desc *before, *after; /* by op: the ops that save a value from being overwritten */
};

/* Starts a pass over the first `count` ops, for gradients with respect to `variables`. The new ops
 * will come after `end` ops. */
void hr_backward_begin(hr_backward *pass, hr_program *program, int block, int target,
                       hr_strings variables, size_t count, size_t end);
/* Gives a variable a gradient that exists already. */
void hr_backward_seed(hr_backward *pass, const char *variable, const char *gradient);
/* Afterwards `results` has the gradients. */
void hr_backward_run(hr_backward *pass, hr_strings variables, size_t end);

/* Whether a gradient can flow from the variable to one that is wanted. */
bool hr_backward_needs(const hr_backward *pass, const char *variable);
/* Sums the contributions for an output of the op being passed. NULL if there are none. */
const char *hr_backward_take(hr_backward *pass, const char *variable);
/* Adds a contribution. If it is used, `*name`, a place in a new op, is set to a new variable. */
void hr_backward_give(hr_backward *pass, const char *variable, char **name);
/* Whether an op after the one being passed writes the variable. */
bool hr_backward_is_overwritten(const hr_backward *pass, const char *variable);
/* A variable that will still hold the value which this one has before or after the op. */
const char *hr_backward_value(hr_backward *pass, const char *variable, bool after);
void hr_backward_emit(hr_backward *pass, hr_op_desc *op);
/* Declares a float32 temporary in `block`, shaped like `variable` as the pass sees it. */
char *hr_backward_declare(hr_backward *pass, int block, const char *variable, const char *suffix);
