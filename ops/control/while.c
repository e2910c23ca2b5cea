#include "ops/control/while.h"

/* Whether an op that was prepared inside this one may come to the end of its data. */
static bool may_end_the_run(const hr_op *loop)
{
    const hr_buf *ops = &loop->context->plan->ops;
    for (size_t i = loop->number; i < HR_BUF_COUNT(*ops, hr_op *); i++)
        if (HR_BUF_ITEMS(*ops, hr_op *)[i]->def->flags & HR_OP_EFFECT) return true;
    return false;
}

static hr_status setup(hr_op *op, hr_env *env, hr_error *err)
{
    hr_loop *s = op->state;
    if (s->is_test) s->saved.count = 0;
    s->slots = hr_env_alloc(env, s->saved.count, sizeof(hr_slot *));
    if (!s->slots) return hr_no_memory(err);
    hr_status status = hr_env_nest(env->context, env, hr_desc_sub_block(op->desc), &s->body, err);
    const hr_op *writer = op->inputs[0].slot->writer;
    if (!status) status = hr_env_prepare(s->body, err);
    if (!status && op->inputs[0].slot->writer == writer && !may_end_the_run(op))
        status = hr_fail(err, HR_EINVAL,
                         "the block never writes the condition, so the loop could not end");
    for (size_t i = 0; !status && i < s->saved.count; i++)
        status = hr_env_read(env, s->saved.items[i], &s->slots[i], err);
    return status;
}

static hr_status remember(hr_op *op, hr_error *err)
{
    hr_loop *s = op->state;
    if (s->turns == HR_BUF_COUNT(s->history, hr_turn *)) {
        hr_turn *added = hr_calloc(1, sizeof *added + s->saved.count * sizeof(hr_variable));
        if (!added || !hr_buf_append(&s->history, &added, sizeof(hr_turn *))) {
            hr_free(added);
            return hr_no_memory(err);
        }
    }
    hr_turn *turn = HR_BUF_ITEMS(s->history, hr_turn *)[s->turns++];
    turn->rng = op->context->rng;
    hr_status status = HR_OK;
    for (size_t i = 0; !status && i < s->saved.count; i++)
        status = hr_copy_or_clear(&turn->values[i], s->slots[i]->variable, err);
    return status;
}

static hr_status holds(hr_slot *condition, bool *truth, hr_error *err)
{
    hr_variable *value = NULL;
    hr_status status = hr_slot_on_host(condition, HR_BOOL, false, &value, err);
    if (status) return status;
    if (hr_count(&value->tensor) != 1)
        return hr_fail(err, HR_EINVAL, "the condition must have one element");
    *truth = *(const uint8_t *)value->tensor.data;
    return HR_OK;
}

static hr_status run(hr_op *op, hr_error *err)
{
    hr_loop *s = op->state;
    s->turns = 0;
    for (;;) {
        bool again = false;
        hr_status status = holds(op->inputs[0].slot, &again, err);
        if (status || !again) return status;
        if (hr_op_should_stop(op)) return HR_PENDING;
        if (s->saved.count) status = remember(op, err);
        if (!status) status = hr_env_run(s->body, err);
        if (status) return status;
    }
}

static void free_state(void *state)
{
    hr_loop *s = state;
    for (size_t t = 0; t < HR_BUF_COUNT(s->history, hr_turn *); t++) {
        hr_turn *turn = HR_BUF_ITEMS(s->history, hr_turn *)[t];
        for (size_t i = 0; i < s->saved.count; i++) hr_variable_free(&turn->values[i]);
        hr_free(turn);
    }
    hr_buf_free(&s->history);
}

static const hr_option attrs[] = {
    HR_ATTR(hr_loop, sub_block, INT, "The body", .flags = HR_REQUIRED),
    HR_ATTR(hr_loop, is_test, BOOL, "Keep nothing for a gradient"),
    HR_ATTR(hr_loop, saved, STRINGS,
            "Set by the backward pass: the variables to keep from each turn"),
    {0},
};

const hr_op_def hr_op_while = {
    .name = "while",
    .help = "Runs a block for as long as a condition holds",
    .inputs = "Condition:any X*?:unbound",
    .outputs = "StepScopes:scopes Out*?:unbound",
    .attrs = attrs,
    .state_size = sizeof(hr_loop),
    .kernels = {{.run = run}},
    .setup = setup,
    .free_state = free_state,
    .outer_reads = "X",
    .outer_writes = "Out",
    .make_gradient = hr_make_while_gradient,
};
