#include "ops/control/parallel_do.h"

typedef struct places {
    int64_t device_count;
    const char *device_type;
} places;

static hr_status prepare_share(hr_op *op, hr_env *env, hr_batch_share *share, hr_device *device,
                               hr_error *err)
{
    const hr_parallel *s = op->state;
    int outputs = op->outputs[0].role->count;
    share->inputs = hr_env_alloc(env, (size_t)s->input_count, sizeof(hr_slot *));
    share->outputs = hr_env_alloc(env, (size_t)outputs, sizeof(hr_slot *));
    share->offsets = hr_env_alloc(env, (size_t)s->input_count, sizeof *share->offsets);
    if (!share->inputs || !share->outputs || !share->offsets) return hr_no_memory(err);
    hr_op_context *context = hr_op_context_create(env->context->plan, device);
    hr_status status = hr_env_nest(context, env, hr_desc_sub_block(op->desc), &share->env, err);
    for (int i = 0; !status && i < s->input_count; i++)
        status = hr_env_define(share->env, op->inputs[i].name, &share->inputs[i], err);
    if (!status) status = hr_env_prepare(share->env, err);
    for (int i = 0; !status && i < outputs; i++)
        if (op->outputs[i].name)
            status = hr_env_read(share->env, op->outputs[i].name, &share->outputs[i], err);
    return status;
}

static int count_places(const hr_op *op)
{
    const hr_slot *slot = op->inputs[op->in_count - 1].slot;
    while (slot && slot->outer) slot = slot->outer;
    const hr_op *maker = slot ? slot->writer : NULL;
    int64_t wanted =
        maker && maker->def == &hr_op_get_places ? ((const places *)maker->state)->device_count : 0;
    return wanted ? (int)wanted : op->context->runtime->place_count;
}

static hr_status setup(hr_op *op, hr_env *env, hr_error *err)
{
    hr_parallel *s = op->state;
    const hr_runtime *runtime = op->context->runtime;
    int count = count_places(op);
    s->shares = hr_env_alloc(env, (size_t)count, sizeof *s->shares);
    if (!s->shares) return hr_no_memory(err);
    s->share_count = count;
    s->input_count = op->inputs[0].role->count;
    hr_status status = HR_OK;
    for (int p = 0; !status && p < count; p++)
        status =
            prepare_share(op, env, &s->shares[p], runtime->places[p % runtime->place_count], err);
    return status;
}

static hr_status split(hr_op *op, hr_parallel *s, hr_error *err)
{
    int64_t samples = hr_tensor_samples(hr_in(op, 0));
    s->active = (int)HR_MAX(HR_MIN(samples, s->share_count), 1);
    for (int i = 0; i < s->input_count; i++) {
        const hr_tensor *whole = hr_in(op, i);
        if (!whole->rank || whole->dtype == 0 || op->in[i]->sparse ||
            hr_tensor_samples(whole) != samples)
            return hr_bad_inputs(op, err, "the inputs must be dense and hold equally many samples");
        for (int p = 0; p < s->active; p++) {
            hr_batch_share *share = &s->shares[p];
            hr_tensor slice;
            hr_status status =
                hr_tensor_slice(whole, samples * p / s->active, samples * (p + 1) / s->active,
                                &share->offsets[i], &slice, err);
            if (status) return status;
            hr_variable_view(share->inputs[i]->variable, &slice, op->in[i]->nhwc, NULL);
        }
    }
    return HR_OK;
}

/* A lone part's memory lasts until the op runs again, unless it is a view itself. */
static hr_status pass_on(hr_slot *output, const hr_variable *part, hr_error *err)
{
    if (output->persistable || part->sparse || hr_variable_is_view(part))
        return hr_variable_copy(output->variable, part, err);
    hr_variable_view(output->variable, &part->tensor, part->nhwc, NULL);
    return HR_OK;
}

hr_status hr_join_shares(hr_slot *output, hr_variable *const *parts, int count, hr_join_room *room,
                         hr_error *err)
{
    if (count < 1) return hr_fail(err, HR_EINVAL, "there is no share");
    if (count == 1 && parts[0]->tensor.rank) return pass_on(output, parts[0], err);
    const hr_tensor *tensors[HR_MAX_PLACES];
    for (int p = 0; p < count; p++) tensors[p] = &parts[p]->tensor;
    hr_status status =
        hr_variable_join(output->variable, tensors, (size_t)count, &room->offsets, err);
    if (!status && parts[0]->nhwc) {
        output->variable->nhwc = true;
        output->variable->form++;
    }
    return status;
}

hr_status hr_sum_shares(hr_slot *output, hr_variable *const *parts, int count, hr_error *err)
{
    return count == 1 ? pass_on(output, parts[0], err)
                      : hr_sum_variables(output->variable, parts, count, err);
}

static hr_status run_share(void *state, int64_t index, hr_error *err)
{
    return hr_env_run(((hr_parallel *)state)->shares[index].env, err);
}

static hr_status run(hr_op *op, hr_error *err)
{
    hr_parallel *s = op->state;
    hr_status status = split(op, s, err);
    /* So a loop's gradient, which runs this op again, gets the same random numbers. */
    for (int p = 0; p < s->share_count; p++) {
        s->shares[p].env->context->rng.counter = hr_rng_next(&op->context->rng);
        s->shares[p].env->context->replays = op->context->replays;
    }
    if (!status) status = hr_pool_for(op->context->runtime->pool, s->active, run_share, s, err);
    for (int i = 0; !status && i < op->outputs[0].role->count; i++) {
        if (!op->out[i]) continue;
        hr_variable *parts[HR_MAX_PLACES];
        for (int p = 0; !status && p < s->active; p++)
            status = hr_slot_on_host(s->shares[p].outputs[i], 0, false, &parts[p], err);
        if (!status) status = hr_join_shares(op->outputs[i].slot, parts, s->active, &s->room, err);
    }
    return status;
}

static void free_state(void *state)
{
    hr_parallel *s = state;
    for (int p = 0; p < s->share_count; p++)
        for (int i = 0; s->shares[p].offsets && i < s->input_count; i++)
            hr_buf_free(&s->shares[p].offsets[i]);
    hr_join_room_free(&s->room);
}

static const hr_option attrs[] = {
    HR_ATTR(hr_parallel, sub_block, INT, "What each place runs", .flags = HR_REQUIRED),
    HR_ATTR(hr_parallel, use_nccl, BOOL, "No effect: gradients are summed on the host"),
    {0},
};

static const hr_option places_attrs[] = {
    HR_ATTR(places, device_count, INT,
            "The number of shares; 0 for one on each of the executor's places", .def = "0",
            .max = HR_MAX_PLACES),
    HR_ATTR(places, device_type, STRING, "No effect: shares go to the executor's places in turn"),
    {0},
};

const hr_op_def hr_op_parallel_do = {
    .name = "parallel_do",
    .help =
        "Cuts the inputs into shares, runs a block on each over the pool, and joins the outputs",
    .inputs = "inputs*:host parameters*?:unbound places?:places",
    .outputs = "outputs* parallel_scopes:scopes",
    .attrs = attrs,
    .state_size = sizeof(hr_parallel),
    .kernels = {{.run = run}},
    .setup = setup,
    .free_state = free_state,
    .outer_reads = "parameters",
    .make_gradient = hr_make_parallel_gradient,
};
const hr_op_def hr_op_get_places = {
    .name = "get_places",
    .help = "Tells parallel_do how many shares to make",
    .outputs = "Out:places",
    .attrs = places_attrs,
    .state_size = sizeof(places),
    .flags = HR_OP_CONSTANT,
};
