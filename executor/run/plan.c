/* A plan's life: its feeds and fetches, its tie to a scope, and one run. */
#include "executor/run/plan.h"

/* The variables of the block's `feed` or `fetch` ops, by column. */
static hr_status find_columns(hr_plan *plan, const char *type, hr_strings *columns, hr_error *err)
{
    const hr_block_desc *block = hr_program_block(plan->program, plan->root->block);
    bool feed = !strcmp(type, "feed");
    size_t count = 0;
    for (size_t i = 0; i < block->n_ops; i++) count += !strcmp(block->ops[i]->type, type);
    const char **names = hr_arena_calloc(&plan->arena, count, sizeof *names);
    if (!names) return hr_no_memory(err);
    *columns = (hr_strings){names, count};
    for (size_t i = 0; i < block->n_ops; i++) {
        if (strcmp(block->ops[i]->type, type)) continue;
        hr_strings slot = hr_desc_slot(block->ops[i], feed, feed ? "Out" : "X");
        const hr_attr_desc *attr = hr_desc_attr(block->ops[i], "col");
        int column = attr ? attr->i : 0;
        if (slot.count != 1) return hr_fail(err, HR_EINVAL, "a %s op needs one variable", type);
        if (column < 0 || (size_t)column >= count || names[column])
            return hr_fail(err, HR_EINVAL, "%s of '%s': column %d is taken, or not from 0 to %zu",
                           type, slot.items[0], column, count - 1);
        names[column] = slot.items[0];
    }
    return HR_OK;
}

static hr_status bind_feeds(hr_plan *plan, const hr_plan_request *request, hr_error *err)
{
    hr_strings columns;
    hr_status status = find_columns(plan, "feed", &columns, err);
    plan->feed_count = request->feed_count;
    plan->feeds = hr_arena_calloc(&plan->arena, plan->feed_count, sizeof *plan->feeds);
    plan->by_column = hr_arena_calloc(&plan->arena, plan->feed_count, sizeof *plan->by_column);
    if (!status && (!plan->feeds || !plan->by_column)) return hr_no_memory(err);
    for (size_t i = 0; !status && i < plan->feed_count; i++) {
        const char *name = request->feeds[i].name;
        plan->by_column[i] = !name;
        if (!name && i >= columns.count)
            return hr_fail(err, HR_EINVAL, "feed %zu has no name, and no feed op has column %zu", i,
                           i);
        status = hr_env_define(plan->root, name ? name : columns.items[i], &plan->feeds[i], err);
        if (status) hr_error_prefix(err, "feed");
    }
    return status;
}

static hr_status bind_fetches(hr_plan *plan, const hr_plan_request *request, hr_error *err)
{
    hr_strings names = hr_names(request->fetch);
    hr_status status = request->fetch ? HR_OK : find_columns(plan, "fetch", &names, err);
    plan->fetch_count = names.count;
    plan->fetches = hr_arena_calloc(&plan->arena, names.count, sizeof *plan->fetches);
    plan->fetch_names = hr_arena_calloc(&plan->arena, names.count, sizeof *plan->fetch_names);
    if (!status && (!plan->fetches || !plan->fetch_names)) return hr_no_memory(err);
    for (size_t i = 0; !status && i < names.count; i++) {
        status = hr_env_read(plan->root, names.items[i], &plan->fetches[i], err);
        if (status)
            hr_error_prefix(err, "fetch");
        else
            plan->fetch_names[i] = plan->fetches[i]->name;
    }
    return status;
}

static void list_transients(hr_plan *plan)
{
    for (hr_env *env = plan->root; env; env = env->next)
        for (hr_slot *slot = env->first_slot; slot; slot = slot->next) {
            if (slot->persistable || !(slot->transient || slot->uncertain)) continue;
            slot->next_transient = plan->transients;
            plan->transients = slot;
        }
}

static hr_status prepare(hr_plan *plan, const hr_plan_request *request, hr_error *err)
{
    plan->last_env = &plan->root;
    if (!hr_env_create(hr_op_context_create(plan, request->device), NULL, request->block))
        return hr_no_memory(err);
    plan->results = hr_item_pool_create();
    if (!plan->results) return hr_no_memory(err);
    hr_status status = bind_feeds(plan, request, err);
    if (!status) status = hr_env_prepare(plan->root, err);
    if (!status) status = bind_fetches(plan, request, err);
    if (!status) status = hr_plan_memory(plan, err);
    list_transients(plan);
    return status;
}

hr_status hr_plan_create(hr_runtime *runtime, const hr_program *program,
                         const hr_plan_request *request, hr_plan **out, hr_error *err)
{
    hr_plan *plan = hr_calloc(1, sizeof *plan);
    if (!plan) return hr_no_memory(err);
    plan->runtime = hr_object_retain(&runtime->object);
    plan->program = program;
    hr_status status = prepare(plan, request, err);
    plan->program = NULL;
    if (status)
        hr_plan_free(plan);
    else
        *out = plan;
    return status;
}

static void free_op(hr_op *op)
{
    if (op->def->free_state) op->def->free_state(op->state);
    for (int i = 0; i < op->in_count; i++) {
        if (op->inputs[i].spare) hr_variable_free(op->inputs[i].spare);
        hr_free(op->inputs[i].spare);
    }
}

void hr_plan_free(hr_plan *plan)
{
    if (!plan) return;
    for (size_t i = 0; i < HR_BUF_COUNT(plan->ops, hr_op *); i++)
        free_op(HR_BUF_ITEMS(plan->ops, hr_op *)[i]);
    for (hr_env *env = plan->root; env; env = env->next)
        for (hr_slot *slot = env->first_slot; slot; slot = slot->next) {
            hr_derived_free(slot->derived);
            hr_variable_free(&slot->own);
        }
    for (size_t i = 0; i < HR_BUF_COUNT(plan->memories, hr_memory *); i++)
        hr_memory_free(HR_BUF_ITEMS(plan->memories, hr_memory *)[i]);
    for (hr_op_context *context = plan->contexts; context; context = context->next) {
        hr_fence_free(&context->fence);
        hr_buf_free(&context->scratch);
    }
    hr_buf_free(&plan->ops);
    hr_buf_free(&plan->memories);
    hr_item_pool_release(plan->results);
    hr_object_release(&plan->runtime->object);
    hr_arena_free(&plan->arena);
    hr_free(plan);
}

/* A variable that is only read is not added to the scope, where it would hide a later parent's. */
static hr_status bind_slot(hr_slot *slot, hr_scope *scope, hr_error *err)
{
    hr_derived_outdate(slot->derived);
    if (slot->outer) slot->variable = slot->outer->variable;
    if (!slot->persistable) return HR_OK;
    if (!scope)
        return hr_fail(err, HR_EINVAL, "'%s' is persistable, so a scope is needed", slot->name);
    slot->variable = (slot->written ? hr_scope_obtain : hr_scope_find)(scope, slot->name);
    if (slot->variable) return HR_OK;
    slot->variable = &slot->own;
    return slot->written ? hr_no_memory(err) : HR_OK;
}

static hr_status bind_scope(hr_plan *plan, hr_scope *scope, hr_error *err)
{
    hr_scope_stamp stamp = hr_scope_stamp_of(scope);
    if (stamp.id == plan->bound.id && stamp.variables == plan->bound.variables) return HR_OK;
    plan->bound.id = 0;
    for (hr_env *env = plan->root; env; env = env->next) {
        for (hr_op *op = env->first; op; op = op->next) op->settled = false;
        for (hr_slot *slot = env->first_slot; slot; slot = slot->next) {
            hr_status status = bind_slot(slot, scope, err);
            if (status) return status;
        }
    }
    plan->bound = stamp;
    return HR_OK;
}

static hr_status take_feeds(hr_plan *plan, const hr_feed *feeds, hr_error *err)
{
    if (plan->feed_count && !feeds) return hr_fail(err, HR_EINVAL, "the feeds are missing");
    for (size_t i = 0; i < plan->feed_count; i++) {
        hr_slot *slot = plan->feeds[i];
        hr_tensor tensor;
        hr_status status = hr_feed_tensor(&feeds[i], &tensor, err);
        if (!status) status = hr_check_declared(&tensor, &slot->declared, err);
        if (status) {
            hr_error_prefix(err, "feed '%s'", slot->name);
            return status;
        }
        hr_variable_view(slot->variable, &tensor, slot->nhwc, NULL);
    }
    return HR_OK;
}

static hr_status fetch(hr_plan *plan, hr_batch **results, hr_error *err)
{
    hr_item *item = hr_item_take(plan->results, (int)plan->fetch_count, plan->fetch_names);
    hr_status status = item ? HR_OK : hr_no_memory(err);
    for (size_t i = 0; !status && i < plan->fetch_count; i++) {
        hr_variable *value = NULL;
        status = hr_slot_on_host(plan->fetches[i], 0, false, &value, err);
        if (!status) status = hr_item_set(item, (int)i, value, &plan->root->context->fence, err);
        if (status) hr_error_prefix(err, "fetch '%s'", plan->fetch_names[i]);
    }
    return hr_item_finish(item, status, results);
}

/* Gives the executor's random runs so far, with this one, or 0 if this is none of them. */
static uint64_t seed_run(hr_plan *plan)
{
    hr_runtime *runtime = plan->runtime;
    uint64_t runs = plan->own_key ? 0 : atomic_fetch_add(&runtime->random_runs, 1) + 1;
    plan->root->context->rng.counter = runs ? hr_key(runtime->seed, runs - 1) : plan->own_key;
    return runs;
}

/* A view keeps its form, so that its readers stay settled. No op reads it before it is written. */
static void drop_transients(hr_plan *plan)
{
    for (hr_slot *slot = plan->transients; slot; slot = slot->next_transient) {
        hr_batch_release(slot->own.held);
        slot->own.held = NULL;
        if (slot->uncertain) hr_variable_clear(&slot->own);
    }
}

hr_status hr_plan_run(hr_plan *plan, hr_scope *scope, const hr_feed *feeds, hr_batch **results,
                      hr_error *err)
{
    if (results) *results = NULL;
    if (!plan) return hr_fail(err, HR_EINVAL, "the plan is NULL");
    uint64_t runs = plan->random ? seed_run(plan) : 0;
    hr_status status = bind_scope(plan, scope, err);
    if (!status) status = take_feeds(plan, feeds, err);
    if (!status) status = hr_env_run(plan->root, err);
    if (!status && results) status = fetch(plan, results, err);
    drop_transients(plan);
    /* The run that takes the place of a stopped one draws the same numbers. */
    if (status == HR_PENDING && runs)
        atomic_compare_exchange_strong(&plan->runtime->random_runs, &runs, runs - 1);
    return status;
}
