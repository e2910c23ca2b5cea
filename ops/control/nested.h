/* What the ops that run a block share, and their gradients. */
#pragma once

#include "executor/passes/backward.h"
#include "ops/common/common.h"

/* The state of a gradient op starts with these. Its block lies inside the forward op's, gets the
 * gradients of some values after that block in `seeds`, and leaves those of `variables` before it
 * in `results`, where HR_NO_VAR stands for zeros. */
typedef struct hr_nested_gradient {
    int64_t sub_block;
    hr_strings seeded, seeds, variables, results;
} hr_nested_gradient;

#define HR_NESTED_LIST(field, text) \
    HR_ATTR(hr_nested_gradient, field, STRINGS, text, .flags = HR_REQUIRED)
#define HR_NESTED_GRADIENT_ATTRS                                                     \
    HR_ATTR(hr_nested_gradient, sub_block, INT, "The gradient of the forward block", \
            .flags = HR_REQUIRED),                                                   \
        HR_NESTED_LIST(seeded, "The variables of Out@GRAD"),                         \
        HR_NESTED_LIST(seeds, "Their gradients in the block"),                       \
        HR_NESTED_LIST(variables, "The variables of X@GRAD"),                        \
        HR_NESTED_LIST(results, "Their gradients in the block")

/* Makes the gradient op of `op`, with its block, its input Out@GRAD for those of `outputs` that
 * have a gradient or, if `carried`, need one, and its output X@GRAD for those of `inputs` that need
 * one. The caller completes and emits it. */
hr_op_desc *hr_nested_gradient_op(hr_backward *pass, const hr_op_desc *op, hr_strings inputs,
                                  hr_strings outputs, bool carried);

/* The block of a gradient op, as one context runs it. */
typedef struct hr_gradient_env {
    hr_env *env;
    hr_slot **seeds, **results; /* a result may be NULL */
} hr_gradient_env;

/* The number of the forward block. Fails if the op's lists do not agree with its slots. */
hr_status hr_find_forward_block(const hr_op *op, const hr_env *env, int *block, hr_error *err);
hr_status hr_gradient_env_prepare(hr_gradient_env *made, const hr_op *op, hr_env *forward,
                                  hr_error *err);
/* Makes `gradient` zeros, in the shape that the gradient of `value` has. */
hr_status hr_zero_gradient(hr_variable *gradient, const hr_variable *value, hr_error *err);
/* hr_env_create() that also bounds how far a program's blocks can multiply. */
hr_status hr_env_nest(hr_op_context *context, hr_env *parent, int block, hr_env **env,
                      hr_error *err);

/* The position of a name in a list, or -1. */
static inline int hr_name_index(hr_strings list, const char *name)
{
    for (size_t i = 0; i < list.count; i++)
        if (!strcmp(list.items[i], name)) return (int)i;
    return -1;
}
