/* Running ops. An op settles when it first runs: it picks its kernel, checks its inputs and shapes
 * its outputs. While their forms stay the same, later runs go straight to the kernel. */
#include "executor/run/plan.h"

#include "core/base/clock.h"

hr_status hr_slot_check(const hr_slot *slot, hr_error *err)
{
    if (slot->variable->tensor.dtype) return HR_OK;
    const hr_slot *origin = slot;
    while (origin->outer) origin = origin->outer;
    if (!origin->persistable) return hr_fail(err, HR_EINVAL, "'%s' holds no tensor", slot->name);
    return hr_fail(err, HR_ENOTFOUND,
                   "the scope has no tensor '%s': run the startup program, or load the parameters",
                   slot->name);
}

static hr_status bring(hr_slot *slot, hr_data_key key, hr_variable **value, hr_error *err)
{
    hr_op_context *context = slot->env->context;
    *value = slot->variable;
    return hr_transform(value, key, &slot->derived, context->runtime, &context->fence, err);
}

hr_status hr_slot_on_host(hr_slot *slot, hr_dtype dtype, bool rows, hr_variable **value,
                          hr_error *err)
{
    hr_data_key key = hr_key_of(slot->variable);
    key.device = NULL;
    key.sparse &= rows;
    if (dtype) key.dtype = dtype;
    hr_status status = hr_slot_check(slot, err);
    return status ? status : bring(slot, key, value, err);
}

static hr_status take_inputs(hr_op *op, hr_error *err)
{
    for (int i = 0; i < op->in_count; i++) {
        const hr_port *port = &op->inputs[i];
        op->in[i] = port->slot ? port->slot->variable : NULL;
        if (op->in[i] && hr_role_is_tensor(port->role) && !op->in[i]->tensor.dtype)
            return hr_slot_check(port->slot, err);
    }
    op->kernel = hr_pick_kernel(op, op->context->device != NULL);
    op->run = op->kernel->run;
    for (int i = 0; i < op->in_count; i++) {
        if (!op->in[i]) continue;
        hr_data_key key = hr_wanted_key(op, i, op->context->device);
        if (hr_same_key(key, hr_key_of(op->in[i]))) continue;
        op->settled = false;
        hr_status status = bring(op->inputs[i].slot, key, &op->in[i], err);
        if (status) return status;
    }
    return HR_OK;
}

static hr_status describe_outputs(hr_op *op, hr_error *err)
{
    for (int i = 0; i < op->out_count; i++) {
        op->out[i] = op->outputs[i].slot ? op->outputs[i].slot->variable : NULL;
        op->shapes[i] = (hr_tensor){0};
    }
    hr_status status = op->def->infer ? op->def->infer(op, op->shapes, err) : HR_OK;
    for (hr_tensor *shape = op->shapes; !status && shape < op->shapes + op->out_count; shape++) {
        shape->device = op->kernel->on_device ? op->context->device : NULL;
        if (!shape->lod_levels) continue;
        hr_offsets last = shape->lod[shape->lod_levels - 1];
        if (!shape->rank || last.items[last.count - 1] != shape->shape[0]) shape->lod_levels = 0;
    }
    return status;
}

static bool works_in_place(const hr_op *op, int input, int output)
{
    const hr_variable *variable = op->in[input];
    const hr_tensor *before = &variable->tensor, *after = &op->shapes[output];
    /* New offsets would overwrite those that another output has yet to copy. */
    bool keeps_lod =
        !before->lod_levels || !after->lod_levels || before->lod[0].items == after->lod[0].items;
    return !strcmp(op->outputs[output].role->in_place_of, op->inputs[input].role->name) &&
           !hr_variable_is_view(variable) && !variable->sparse && before->dtype == after->dtype &&
           before->device == after->device && keeps_lod && hr_same_shape(before, after);
}

/* Where an output is also an input and the kernel cannot work in place, the input is a copy. */
static hr_status spare_inputs(hr_op *op, bool *spared, hr_error *err)
{
    for (int o = 0; o < op->out_count; o++)
        for (int i = 0; op->out[o] && i < op->in_count; i++) {
            hr_port *port = &op->inputs[i];
            if (op->in[i] != op->out[o] || !hr_role_is_tensor(port->role) ||
                works_in_place(op, i, o))
                continue;
            if (!port->spare) {
                port->spare = hr_calloc(1, sizeof *port->spare);
                if (!port->spare) return hr_no_memory(err);
            }
            hr_status status = hr_variable_copy(port->spare, op->in[i], err);
            if (status) return status;
            op->in[i] = port->spare;
            *spared = true;
        }
    return HR_OK;
}

static hr_status shape_outputs(hr_op *op, hr_error *err)
{
    bool nhwc = op->kernel->any_layout && op->in[0]->nhwc;
    int count = 0;
    for (int i = 0; i < op->out_count; i++) {
        if (!op->out[i] || !op->shapes[i].dtype) continue;
        hr_status status = hr_variable_shape(op->out[i], &op->shapes[i], nhwc, err);
        if (status) return status;
        op->watches[count++] = (hr_watch){op->out[i], op->out[i]->form};
    }
    op->written_count = count;
    for (int i = 0; i < op->in_count; i++)
        if (op->in[i]) op->watches[count++] = (hr_watch){op->in[i], op->in[i]->form};
    op->watch_count = count;
    return HR_OK;
}

static hr_status settle(hr_op *op, hr_error *err)
{
    bool spared = false;
    op->settled = true;
    hr_status status = take_inputs(op, err);
    if (!status) status = describe_outputs(op, err);
    if (!status) status = spare_inputs(op, &spared, err);
    if (!status && spared) status = describe_outputs(op, err);
    if (!status) status = shape_outputs(op, err);
    if (status || spared) op->settled = false;
    return status;
}

static inline bool is_ready(const hr_op *op)
{
    if (!op->settled) return false;
    const hr_watch *watches = op->watches;
    for (int i = 0; i < op->watch_count; i++)
        if (watches[i].variable->form != watches[i].form) return false;
    for (int i = 0; i < op->written_count; i++) {
        hr_variable *output = watches[i].variable;
        output->tensor.data = output->memory->data; /* shared memory may have grown */
        output->version++;
    }
    return true;
}

static hr_status run_timed(hr_op *op, hr_error *err)
{
    int64_t start = hr_now();
    hr_status status = op->run(op, err);
    hr_device *device = op->context->device;
    if (!status && op->kernel->on_device) status = hr_fence_wait(&op->context->fence, device, err);
    hr_counter_add(op->timer, start);
    return status;
}

hr_status hr_env_run(hr_env *env, hr_error *err)
{
    for (hr_op *op = env->first; op; op = op->next) {
        hr_status status = is_ready(op) ? HR_OK : settle(op, err);
        if (!status) status = op->timer ? run_timed(op, err) : op->run(op, err);
        if (status < 0) hr_op_blame(op, err);
        if (status) return status;
    }
    return HR_OK;
}
