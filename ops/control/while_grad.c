/* The gradient of a loop. Each turn runs again on private copies of the outer variables. */
#include "ops/control/while.h"

typedef struct unrolling {
    hr_nested_gradient nested;
    hr_strings constants; /* the names of X within the block */

    const hr_loop *loop;
    hr_env *forward;
    hr_slot **constant_slots, **saved_slots;
    hr_gradient_env gradient;
    /* By variable: */
    hr_slot **values;    /* in `forward` */
    int *seed_of;        /* -1 unless the loop writes it */
    hr_variable *totals; /* its gradient so far; without a value, zeros */
} unrolling;

/* ---- Making it ---- */

static void refuse_effects(hr_program *program, int index)
{
    const hr_block_desc *block = hr_program_block(program, index);
    for (size_t i = 0; i < block->n_ops; i++) {
        const hr_op_def *def = hr_find_op(program, block->ops[i]->type, NULL);
        if (def && def->flags & HR_OP_EFFECT)
            hr_program_refuse(
                program,
                "backward: the gradient of while runs its block again, which %s does not allow",
                def->name);
        if (hr_desc_sub_block(block->ops[i]) >= 0)
            refuse_effects(program, hr_desc_sub_block(block->ops[i]));
    }
}

typedef struct usage {
    hr_program *program;
    hr_strings used, written;
} usage;

static void note_use(void *data, const char *name, bool written)
{
    usage *found = data;
    if (!hr_has_name(found->used, name)) hr_push_name(found->program, &found->used, name);
    if (written && !hr_has_name(found->written, name))
        hr_push_name(found->program, &found->written, name);
}

void hr_make_while_gradient(hr_backward *pass, const hr_op_desc *op)
{
    hr_program *program = pass->program;
    usage found = {.program = program};
    if (hr_desc_sub_block(op) >= 0) {
        refuse_effects(program, hr_desc_sub_block(op));
        hr_block_visit(program, hr_desc_sub_block(op), note_use, &found);
    }
    hr_op_desc *grad = hr_nested_gradient_op(pass, op, found.used, found.written, true);
    hr_strings constants = {0}, values = {0};
    for (size_t i = 0; grad && i < found.used.count; i++) {
        const char *name = found.used.items[i];
        const hr_var_desc *var = hr_visible_var(program, pass->block, name);
        if (hr_has_name(found.written, name) || !var || !hr_var_tensor(var).dtype) continue;
        hr_push_name(program, &constants, name);
        hr_push_name(program, &values, hr_backward_value(pass, name, false));
    }
    hr_set_strings_attr(program, (hr_op_desc *)op, "saved", found.written);
    hr_set_strings_attr(program, grad, "constants", constants);
    hr_set_slot(program, grad, false, "X", values);
    hr_set_slot(program, grad, false, "StepScopes", hr_desc_slot(op, true, "StepScopes"));
    hr_backward_emit(pass, grad);
}

/* ---- Preparing it ---- */

static hr_status define_all(hr_env *env, hr_strings names, hr_slot ***slots, hr_error *err)
{
    *slots = hr_env_alloc(env, names.count, sizeof(hr_slot *));
    if (!*slots) return hr_no_memory(err);
    hr_status status = HR_OK;
    for (size_t i = 0; !status && i < names.count; i++)
        status = hr_env_define(env, names.items[i], &(*slots)[i], err);
    return status;
}

static hr_status index_variables(unrolling *s, hr_error *err)
{
    hr_strings variables = s->nested.variables;
    s->values = hr_env_alloc(s->forward, variables.count, sizeof(hr_slot *));
    s->seed_of = hr_env_alloc(s->forward, variables.count, sizeof *s->seed_of);
    s->totals = hr_env_alloc(s->forward, variables.count, sizeof *s->totals);
    if (!s->values || !s->seed_of || !s->totals) return hr_no_memory(err);
    size_t seeds = 0;
    for (size_t i = 0; i < variables.count; i++) {
        s->values[i] = hr_name_get(&s->forward->slots, variables.items[i]);
        s->seed_of[i] = hr_name_index(s->nested.seeded, variables.items[i]);
        seeds += s->seed_of[i] >= 0;
        if (!s->values[i] || hr_name_index(variables, variables.items[i]) != (int)i)
            seeds = SIZE_MAX / 2;
    }
    return seeds == s->nested.seeds.count ? HR_OK
                                          : hr_fail(err, HR_EINVAL, "its lists do not agree");
}

static hr_status setup(hr_op *op, hr_env *env, hr_error *err)
{
    unrolling *s = op->state;
    const hr_op *loop = op->inputs[0].slot->writer;
    int block = 0;
    hr_status status = hr_find_forward_block(op, env, &block, err);
    if (status) return status;
    s->loop = loop && loop->def == &hr_op_while ? loop->state : NULL;
    if (!s->loop || s->loop->sub_block != block || !s->loop->saved.count ||
        hr_desc_slot(op->desc, false, "X").count != s->constants.count)
        return hr_fail(err, HR_EINVAL,
                       "StepScopes is not from a while op that keeps its turns for this gradient");
    status = hr_env_nest(env->context, env, block, &s->forward, err);
    if (!status) status = define_all(s->forward, s->constants, &s->constant_slots, err);
    if (!status) status = define_all(s->forward, s->loop->saved, &s->saved_slots, err);
    if (!status) status = hr_env_prepare(s->forward, err);
    if (!status) status = hr_gradient_env_prepare(&s->gradient, op, s->forward, err);
    return status ? status : index_variables(s, err);
}

/* ---- Running it: its inputs are StepScopes, X... and Out@GRAD... ---- */

static hr_status start(hr_op *op, unrolling *s, hr_error *err)
{
    hr_status status = HR_OK;
    for (size_t i = 0; !status && i < s->constants.count; i++) {
        const hr_variable *value = op->in[1 + i];
        if (!value) return hr_fail(err, HR_EINVAL, "X is missing");
        if (value->sparse)
            status = hr_variable_copy(s->constant_slots[i]->variable, value, err);
        else
            hr_variable_view(s->constant_slots[i]->variable, &value->tensor, value->nhwc, NULL);
    }
    hr_variable *const *above = op->in + 1 + s->constants.count;
    for (size_t i = 0; !status && i < s->nested.variables.count; i++) {
        hr_variable_clear(&s->totals[i]);
        if (s->seed_of[i] >= 0 && above[s->seed_of[i]])
            status = hr_variable_copy(&s->totals[i], above[s->seed_of[i]], err);
    }
    return status;
}

static hr_status replay(hr_op *op, unrolling *s, const hr_turn *turn, hr_error *err)
{
    hr_status status = HR_OK;
    for (size_t i = 0; !status && i < s->loop->saved.count; i++)
        status = hr_copy_or_clear(s->saved_slots[i]->variable, &turn->values[i], err);
    hr_op_context *context = op->context;
    hr_rng rng = context->rng;
    context->rng = turn->rng;
    context->replays++;
    if (!status) status = hr_env_run(s->forward, err);
    context->replays--;
    context->rng = rng;
    return status;
}

static hr_status accumulate(hr_variable *total, const hr_variable *term, hr_error *err)
{
    hr_tensor form = hr_variable_dense_form(term);
    hr_status status = total->tensor.dtype ? HR_OK : hr_variable_zeros(total, &form, err);
    if (!status && !hr_same_shape(&total->tensor, &form))
        status = hr_fail(err, HR_EINVAL, "a gradient changes its shape");
    if (!status) hr_variable_add_to(term, total->tensor.data);
    return status;
}

static hr_status pass_turn(hr_op *op, unrolling *s, const hr_turn *turn, hr_error *err)
{
    size_t count = s->nested.variables.count;
    hr_status status = replay(op, s, turn, err);
    for (size_t i = 0; !status && i < count; i++) {
        if (s->seed_of[i] < 0) continue;
        hr_variable *seed = s->gradient.seeds[s->seed_of[i]]->variable;
        status = s->totals[i].tensor.dtype ? hr_variable_copy(seed, &s->totals[i], err)
                                           : hr_zero_gradient(seed, s->values[i]->variable, err);
        hr_variable_clear(&s->totals[i]);
    }
    if (!status) status = hr_env_run(s->gradient.env, err);
    for (size_t i = 0; !status && i < count; i++) {
        hr_variable *term = NULL;
        if (s->gradient.results[i])
            status = hr_slot_on_host(s->gradient.results[i], HR_FLOAT32, true, &term, err);
        if (!status && term) status = accumulate(&s->totals[i], term, err);
    }
    return status;
}

/* The value that a variable had before the loop, which gives a gradient of zeros its shape. */
static const hr_variable *first_value(const unrolling *s, size_t variable)
{
    int saved = hr_name_index(s->loop->saved, s->nested.variables.items[variable]);
    if (saved < 0) return s->values[variable]->variable;
    return s->loop->turns ? &HR_BUF_ITEMS(s->loop->history, hr_turn *)[0]->values[saved]
                          : s->loop->slots[saved]->variable;
}

static hr_status run(hr_op *op, hr_error *err)
{
    unrolling *s = op->state;
    hr_status status = start(op, s, err);
    for (size_t t = s->loop->turns; !status && t--;)
        status = pass_turn(op, s, HR_BUF_ITEMS(s->loop->history, hr_turn *)[t], err);
    for (int i = 0; !status && i < op->out_count; i++) {
        if (!op->out[i]) continue;
        status = s->totals[i].tensor.dtype
                     ? hr_variable_copy(op->out[i], &s->totals[i], err)
                     : hr_zero_gradient(op->out[i], first_value(s, (size_t)i), err);
    }
    return status;
}

static void free_state(void *state)
{
    unrolling *s = state;
    for (size_t i = 0; s->totals && i < s->nested.variables.count; i++)
        hr_variable_free(&s->totals[i]);
}

static const hr_option attrs[] = {
    HR_NESTED_GRADIENT_ATTRS,
    HR_ATTR(unrolling, constants, STRINGS, "The names of X within the block", .flags = HR_REQUIRED),
    {0},
};

const hr_op_def hr_op_while_grad = {
    .name = "while_grad",
    .inputs = "StepScopes:scopes X*?:any Out@GRAD*?",
    .outputs = "X@GRAD*?",
    .attrs = attrs,
    .state_size = sizeof(unrolling),
    .kernels = {HR_FLOAT_KERNEL(run)},
    .setup = setup,
    .free_state = free_state,
};
