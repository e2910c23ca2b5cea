#include "ops/control/nested.h"

enum { MOST_ENVS = 1 << 14, MOST_OPS = 1 << 20, DEEPEST = 2 * HR_MAX_BLOCK_DEPTH + 2 };

hr_status hr_env_nest(hr_op_context *context, hr_env *parent, int block, hr_env **env,
                      hr_error *err)
{
    if (!context) return hr_no_memory(err);
    int depth = 0;
    for (const hr_env *at = parent; at; at = at->parent) depth++;
    if (block <= 0) return hr_fail(err, HR_EINVAL, "the op has no block of its own");
    if (depth > DEEPEST || ++context->plan->nested_envs > MOST_ENVS ||
        HR_BUF_COUNT(context->plan->ops, hr_op *) > MOST_OPS)
        return hr_fail(err, HR_EINVAL,
                       "its blocks are too deep, or too many once each place has its own");
    *env = hr_env_create(context, parent, block);
    return *env ? HR_OK : hr_no_memory(err);
}

static hr_strings those_in_need(hr_backward *pass, hr_strings names)
{
    hr_strings chosen = {0};
    for (size_t i = 0; i < names.count; i++)
        if (hr_backward_needs(pass, names.items[i]) && !hr_has_name(chosen, names.items[i]))
            hr_push_name(pass->program, &chosen, names.items[i]);
    return chosen;
}

static void take_gradients(hr_backward *pass, hr_op_desc *grad, hr_strings outputs, bool carried,
                           hr_strings *seeded)
{
    hr_strings given = {0};
    for (size_t i = 0; i < outputs.count; i++) {
        const char *name = outputs.items[i], *gradient = hr_backward_take(pass, name);
        if (!gradient && !(carried && hr_backward_needs(pass, name))) continue;
        hr_push_name(pass->program, seeded, name);
        hr_push_name(pass->program, &given, gradient ? gradient : HR_NO_VAR);
    }
    hr_set_slot(pass->program, grad, false, "Out@GRAD", given);
}

static void differentiate(hr_program *program, int forward, hr_op_desc *grad, hr_strings seeded,
                          hr_strings variables)
{
    const hr_block_desc *block = hr_add_block(program, forward);
    if (!block) return;
    size_t count = hr_program_block(program, forward)->n_ops;
    hr_backward inner;
    hr_strings seeds = {0}, results = {0};
    hr_backward_begin(&inner, program, forward, block->idx, variables, count, count);
    for (size_t i = 0; i < seeded.count; i++) {
        const char *seed = hr_backward_declare(&inner, block->idx, seeded.items[i], "@GRAD@SEED");
        hr_backward_seed(&inner, seeded.items[i], seed);
        hr_push_name(program, &seeds, seed);
    }
    hr_backward_run(&inner, variables, count);
    for (size_t i = 0; i < variables.count; i++) {
        const char *result = hr_name_get(&inner.results, variables.items[i]);
        hr_push_name(program, &results, result ? result : HR_NO_VAR);
    }
    hr_set_int_attr(program, grad, "sub_block", HR_ATTR_BLOCK, block->idx);
    hr_set_strings_attr(program, grad, "seeded", seeded);
    hr_set_strings_attr(program, grad, "seeds", seeds);
    hr_set_strings_attr(program, grad, "variables", variables);
    hr_set_strings_attr(program, grad, "results", results);
}

hr_op_desc *hr_nested_gradient_op(hr_backward *pass, const hr_op_desc *op, hr_strings inputs,
                                  hr_strings outputs, bool carried)
{
    hr_program *program = pass->program;
    if (hr_desc_sub_block(op) < 0)
        return hr_program_refuse(program, "backward: %s has no block", op->type);
    hr_op_desc *grad = hr_new_op(program, hr_program_printf(program, "%s_grad", op->type));
    hr_strings variables = those_in_need(pass, inputs), seeded = {0};
    take_gradients(pass, grad, outputs, carried, &seeded);
    differentiate(program, hr_desc_sub_block(op), grad, seeded, variables);
    char **places = hr_set_slot(program, grad, true, "X@GRAD", (hr_strings){NULL, variables.count});
    for (size_t i = 0; places && i < variables.count; i++)
        hr_backward_give(pass, variables.items[i], &places[i]);
    return hr_program_is_ok(program) ? grad : NULL;
}

hr_status hr_find_forward_block(const hr_op *op, const hr_env *env, int *block, hr_error *err)
{
    const hr_nested_gradient *s = op->state;
    int own = hr_desc_sub_block(op->desc);
    if (own < 0 || s->seeds.count != s->seeded.count || s->results.count != s->variables.count ||
        hr_desc_slot(op->desc, false, "Out@GRAD").count != s->seeds.count ||
        (size_t)op->out_count != s->results.count)
        return hr_fail(err, HR_EINVAL, "its block, its lists and its slots do not agree");
    *block = hr_program_block(env->context->plan->program, own)->parent_idx;
    return HR_OK;
}

hr_status hr_gradient_env_prepare(hr_gradient_env *made, const hr_op *op, hr_env *forward,
                                  hr_error *err)
{
    const hr_nested_gradient *s = op->state;
    made->seeds = hr_env_alloc(forward, s->seeds.count, sizeof(hr_slot *));
    made->results = hr_env_alloc(forward, s->results.count, sizeof(hr_slot *));
    if (!made->seeds || !made->results) return hr_no_memory(err);
    hr_status status = hr_env_nest(forward->context, forward, (int)s->sub_block, &made->env, err);
    for (size_t i = 0; !status && i < s->seeds.count; i++)
        status = hr_env_define(made->env, s->seeds.items[i], &made->seeds[i], err);
    if (!status) status = hr_env_prepare(made->env, err);
    for (size_t i = 0; !status && i < s->results.count; i++)
        if (!hr_is_no_var(s->results.items[i]))
            status = hr_env_read(made->env, s->results.items[i], &made->results[i], err);
    return status;
}

hr_status hr_zero_gradient(hr_variable *gradient, const hr_variable *value, hr_error *err)
{
    if (!value->tensor.dtype)
        return hr_fail(err, HR_EINVAL, "a variable of the block has no value");
    hr_tensor form = hr_variable_dense_form(value);
    if (value->nhwc) hr_shape_to_nchw(&form);
    return hr_variable_zeros(gradient, &form, err);
}
