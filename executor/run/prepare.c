/* Making the ops of a block, and binding their names to slots. */
#include "executor/run/plan.h"

#include "core/base/suggest.h"

hr_op_context *hr_op_context_create(hr_plan *plan, hr_device *device)
{
    hr_op_context *context = hr_arena_calloc(&plan->arena, 1, sizeof *context);
    if (!context) return NULL;
    *context =
        (hr_op_context){plan, plan->runtime, device, plan->program->loaded, .next = plan->contexts};
    return plan->contexts = context;
}

hr_env *hr_env_create(hr_op_context *context, hr_env *parent, int block)
{
    hr_env *env = context ? hr_arena_calloc(&context->plan->arena, 1, sizeof *env) : NULL;
    if (!env) return NULL;
    *env = (hr_env){
        .parent = parent, .context = context, .block = block, .last_slot = &env->first_slot};
    *context->plan->last_env = env;
    context->plan->last_env = &env->next;
    return env;
}

/* `name` and `var` may be NULL. */
static hr_status add_slot(hr_env *env, const char *name, const hr_var_desc *var, hr_slot **out,
                          hr_error *err)
{
    hr_arena *arena = &env->context->plan->arena;
    hr_slot *slot = hr_arena_calloc(arena, 1, sizeof *slot);
    if (slot) slot->name = hr_arena_strdup(arena, name ? name : "");
    if (!slot || !slot->name || (name && !hr_name_put(&env->slots, arena, name, slot)))
        return hr_no_memory(err);
    slot->variable = &slot->own;
    slot->env = env;
    slot->first = -1;
    if (var) {
        slot->declared = hr_var_tensor(var);
        slot->nhwc = hr_var_is_nhwc(var);
        slot->persistable = var->persistable;
    }
    *env->last_slot = *out = slot;
    env->last_slot = &slot->next;
    return HR_OK;
}

static void explain_undeclared(const hr_env *env, const char *name, hr_error *err)
{
    const hr_block_desc *block = hr_program_block(env->context->plan->program, env->block);
    hr_suggestion suggestion = {.given = name};
    for (size_t i = 0; i < block->n_vars; i++) hr_suggest(&suggestion, block->vars[i]->name);
    hr_error_set(err, HR_EINVAL, "the program has no variable '%s'", name);
    hr_error_suggest_or_list(err, &suggestion, "variables");
}

static hr_status undeclared(const hr_env *env, const char *name, hr_error *err)
{
    explain_undeclared(env, name, err);
    return HR_EINVAL;
}

static hr_status resolve(hr_env *env, const char *name, hr_slot **slot, hr_error *err)
{
    *slot = hr_name_get(&env->slots, name);
    if (*slot) return HR_OK;
    const hr_program *program = env->context->plan->program;
    const hr_var_desc *var =
        (env->parent ? hr_block_var : hr_visible_var)(program, env->block, name);
    if (var) return add_slot(env, name, var, slot, err);
    if (!env->parent) return undeclared(env, name, err);
    hr_status status = resolve(env->parent, name, slot, err);
    if (status || env->context == env->parent->context) return status;
    /* Each context transforms shared variables for itself. */
    hr_slot *outer = *slot;
    status = add_slot(env, name, NULL, slot, err);
    if (status) return status;
    (*slot)->outer = outer;
    (*slot)->written = outer->written || outer->persistable;
    return HR_OK;
}

hr_status hr_env_define(hr_env *env, const char *name, hr_slot **slot, hr_error *err)
{
    if (hr_name_get(&env->slots, name)) return hr_fail(err, HR_EINVAL, "'%s' is given twice", name);
    const hr_var_desc *var = hr_visible_var(env->context->plan->program, env->block, name);
    hr_status status = var ? add_slot(env, name, var, slot, err) : undeclared(env, name, err);
    if (status) return status;
    (*slot)->persistable = false;
    (*slot)->written = true;
    return HR_OK;
}

hr_status hr_env_read(hr_env *env, const char *name, hr_slot **slot, hr_error *err)
{
    hr_status status = resolve(env, name, slot, err);
    if (status) return status;
    if (!(*slot)->written && !(*slot)->persistable)
        return hr_fail(err, HR_EINVAL, "'%s' is neither fed nor computed before it is used", name);
    for (hr_slot *at = *slot; at; at = at->outer) at->last = at->env->position;
    return HR_OK;
}

static void note_write(const hr_env *env, hr_slot *slot)
{
    if (!slot->written && !slot->persistable) {
        slot->uncertain = slot->env != env;
        if (!slot->uncertain) slot->first = env->position;
    }
    slot->written = true;
    slot->last = slot->env->position;
}

hr_status hr_env_write(hr_env *env, const char *name, hr_slot **slot, hr_error *err)
{
    hr_status status = resolve(env, name, slot, err);
    if (status) return status;
    if ((*slot)->outer ||
        ((*slot)->persistable && env->context != env->context->plan->root->context))
        return hr_fail(err, HR_EINVAL, "'%s' would be written by several places at once", name);
    note_write(env, *slot);
    return HR_OK;
}

static hr_status bind_output(hr_env *env, hr_op *op, hr_port *port, hr_error *err)
{
    if (!port->name && (port->role->optional || port->role->list)) return HR_OK;
    hr_status status = port->name ? hr_env_write(env, port->name, &port->slot, err)
                                  : add_slot(env, NULL, NULL, &port->slot, err);
    if (status) return status;
    if (!port->name) note_write(env, port->slot);
    if (port->slot->writer == op)
        return hr_fail(err, HR_EINVAL, "'%s' is written twice", port->slot->name);
    port->slot->writer = op;
    return HR_OK;
}

static hr_status bind(hr_env *env, hr_op *op, hr_error *err)
{
    hr_runtime *runtime = env->context->runtime;
    hr_status status = HR_OK;
    for (hr_port *port = op->inputs; !status && port < op->inputs + op->in_count; port++)
        if (port->name) status = hr_env_read(env, port->name, &port->slot, err);
    if (!status && op->def->setup) status = op->def->setup(op, env, err);
    for (int i = 0; !status && i < op->out_count; i++)
        status = bind_output(env, op, &op->outputs[i], err);
    if (!status && runtime->profile && op->def->kernels[0].run) {
        op->timer = hr_runtime_counter(runtime, &runtime->timers, op->def->name);
        if (!op->timer) return hr_no_memory(err);
    }
    return status;
}

hr_status hr_env_prepare(hr_env *env, hr_error *err)
{
    hr_plan *plan = env->context->plan;
    if (env->block < 0) return hr_fail(err, HR_EINVAL, "the op has no sub_block");
    const hr_block_desc *block = hr_program_block(plan->program, env->block);
    hr_op **link = &env->first;
    for (size_t i = 0; i < block->n_ops; i++) {
        hr_op *op = NULL;
        env->position = (int)i;
        hr_status status = hr_op_create(plan->program, block->ops[i], &plan->arena, &op, err);
        if (status) return status;
        if (!hr_buf_append(&plan->ops, &op, sizeof op)) return hr_no_memory(err);
        op->context = env->context;
        op->number = HR_BUF_COUNT(plan->ops, hr_op *);
        status = bind(env, op, err);
        op->desc = NULL;
        if (status) {
            hr_op_blame(op, err);
            return status;
        }
        plan->random |= (op->def->flags & HR_OP_RANDOM) != 0;
        if (!op->def->kernels[0].run) continue;
        *link = op;
        link = &op->next;
    }
    env->position = INT_MAX;
    return HR_OK;
}
