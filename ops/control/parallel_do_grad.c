/* The gradient of parallel_do. Each place goes on from the values that it has left. */
#include "ops/control/parallel_do.h"

typedef struct gathering {
    hr_nested_gradient nested;
    const hr_parallel *forward;
    hr_gradient_env *shares;
    int share_count;
    int *output_of;   /* by seed */
    int *input_of;    /* by variable; -1 for a parameter */
    hr_slot **unused; /* by variable: itself, if the block makes no gradient of it */
    hr_join_room room;
} gathering;

typedef struct usage {
    hr_backward *pass;
    hr_strings names;
} usage;

static void note_use(void *data, const char *name, bool written)
{
    usage *found = data;
    hr_backward *pass = found->pass;
    (void)written;
    if (hr_has_name(found->names, name)) return;
    hr_push_name(pass->program, &found->names, name);
    if (hr_backward_is_overwritten(pass, name))
        hr_program_refuse(pass->program,
                          "backward: '%s' is written again after parallel_do has used it", name);
}

void hr_make_parallel_gradient(hr_backward *pass, const hr_op_desc *op)
{
    hr_program *program = pass->program;
    hr_strings inputs = hr_desc_slot(op, false, "inputs");
    usage found = {.pass = pass};
    for (size_t i = 0; i < inputs.count; i++) note_use(&found, inputs.items[i], false);
    if (hr_desc_sub_block(op) >= 0)
        hr_block_visit(program, hr_desc_sub_block(op), note_use, &found);
    hr_op_desc *grad =
        hr_nested_gradient_op(pass, op, found.names, hr_desc_slot(op, true, "outputs"), false);
    hr_set_slot(program, grad, false, "parallel_scopes", hr_desc_slot(op, true, "parallel_scopes"));
    hr_set_slot(program, grad, false, "inputs", inputs);
    hr_backward_emit(pass, grad);
}

static int port_of(const hr_port *ports, const char *name)
{
    for (int i = 0; i < ports->role->count; i++)
        if (ports[i].name && !strcmp(ports[i].name, name)) return i;
    return -1;
}

static hr_status index_names(gathering *s, const hr_op *forward, hr_env *env, hr_error *err)
{
    s->output_of = hr_env_alloc(env, s->nested.seeded.count, sizeof(int));
    s->input_of = hr_env_alloc(env, s->nested.variables.count, sizeof(int));
    s->unused = hr_env_alloc(env, s->nested.variables.count, sizeof(hr_slot *));
    if (!s->output_of || !s->input_of || !s->unused) return hr_no_memory(err);
    for (size_t i = 0; i < s->nested.variables.count; i++)
        s->input_of[i] = port_of(forward->inputs, s->nested.variables.items[i]);
    for (size_t i = 0; i < s->nested.seeded.count; i++) {
        s->output_of[i] = port_of(forward->outputs, s->nested.seeded.items[i]);
        if (s->output_of[i] < 0)
            return hr_fail(err, HR_EINVAL, "'%s' is no output of parallel_do",
                           s->nested.seeded.items[i]);
    }
    return HR_OK;
}

/* The shares are views of the forward op's inputs, which must last until this one. */
static hr_status hold_inputs(const hr_op *forward, hr_env *env, hr_error *err)
{
    hr_slot *slot = NULL;
    hr_status status = HR_OK;
    for (int i = 0; !status && i < forward->inputs->role->count; i++) {
        status = hr_env_read(env, forward->inputs[i].name, &slot, err);
        if (!status && (slot != forward->inputs[i].slot ||
                        (slot->writer && slot->writer->number > forward->number)))
            status = hr_fail(err, HR_EINVAL, "'%s' has changed since parallel_do", slot->name);
    }
    return status;
}

static hr_status setup(hr_op *op, hr_env *env, hr_error *err)
{
    gathering *s = op->state;
    const hr_op *forward = op->inputs[0].slot->writer;
    int block = 0;
    hr_status status = hr_find_forward_block(op, env, &block, err);
    if (status) return status;
    s->forward = forward && forward->def == &hr_op_parallel_do ? forward->state : NULL;
    if (!s->forward || s->forward->sub_block != block)
        return hr_fail(err, HR_EINVAL,
                       "parallel_scopes is not from the parallel_do of this gradient");
    s->shares = hr_env_alloc(env, (size_t)s->forward->share_count, sizeof *s->shares);
    if (!s->shares) return hr_no_memory(err);
    s->share_count = s->forward->share_count;
    status = hold_inputs(forward, env, err);
    if (!status) status = index_names(s, forward, env, err);
    for (int p = 0; !status && p < s->share_count; p++)
        status = hr_gradient_env_prepare(&s->shares[p], op, s->forward->shares[p].env, err);

    for (size_t i = 0; !status && i < s->nested.variables.count; i++)
        if (!s->shares->results[i])
            status = hr_env_read(env, s->nested.variables.items[i], &s->unused[i], err);
    return status;
}

/* Each share gets as many rows of an output's gradient as it gave to the output. */
static hr_status split(gathering *s, size_t seed, const hr_variable *above, hr_error *err)
{
    if (!above || !above->tensor.rank) return hr_fail(err, HR_EINVAL, "Out@GRAD has no rows");
    hr_tensor rest = above->tensor;
    for (int p = 0; p < s->forward->active; p++) {
        const hr_variable *output = s->forward->shares[p].outputs[s->output_of[seed]]->variable;
        hr_tensor slice = hr_variable_dense_form(output);
        if (output->nhwc) hr_shape_to_nchw(&slice);
        int64_t rows = slice.rank ? slice.shape[0] : 1;
        if (!slice.dtype || rows > rest.shape[0] ||
            hr_count(&slice) != rows * hr_sizes_product(&rest, 1, rest.rank))
            return hr_fail(err, HR_EINVAL, "Out@GRAD does not have the shape of the outputs");
        slice.dtype = HR_FLOAT32;
        slice.device = NULL;
        slice.data = rest.data;
        hr_variable_view(s->shares[p].seeds[seed]->variable, &slice, false, NULL);
        if (hr_count(&slice)) rest.data = (float *)rest.data + hr_count(&slice);
        rest.shape[0] -= rows;
    }
    return HR_OK;
}

static hr_status run_share(void *state, int64_t index, hr_error *err)
{
    return hr_env_run(((gathering *)state)->shares[index].env, err);
}

static hr_status gather(hr_op *op, gathering *s, int variable, hr_error *err)
{
    hr_slot *output = op->outputs[variable].slot;
    if (s->unused[variable]) {
        hr_status status = hr_slot_check(s->unused[variable], err);
        return status ? status
                      : hr_zero_gradient(output->variable, s->unused[variable]->variable, err);
    }
    bool is_input = s->input_of[variable] >= 0;
    hr_variable *parts[HR_MAX_PLACES];
    int count = s->forward->active;
    hr_status status = HR_OK;
    for (int p = 0; !status && p < count; p++)
        status =
            hr_slot_on_host(s->shares[p].results[variable], HR_FLOAT32, !is_input, &parts[p], err);
    if (status) return status;
    return is_input ? hr_join_shares(output, parts, count, &s->room, err)
                    : hr_sum_shares(output, parts, count, err);
}

/* Its inputs are parallel_scopes and Out@GRAD... */
static hr_status run(hr_op *op, hr_error *err)
{
    gathering *s = op->state;
    hr_status status =
        s->forward->active ? HR_OK : hr_fail(err, HR_EINVAL, "parallel_do has not run");
    for (size_t i = 0; !status && i < s->nested.seeds.count; i++)
        status = split(s, i, op->in[1 + i], err);
    if (!status)
        status = hr_pool_for(op->context->runtime->pool, s->forward->active, run_share, s, err);
    for (int i = 0; !status && i < op->out_count; i++)
        if (op->out[i]) status = gather(op, s, i, err);
    return status;
}

static void free_state(void *state)
{
    hr_join_room_free(&((gathering *)state)->room);
}

static const hr_option attrs[] = {HR_NESTED_GRADIENT_ATTRS, {0}};

const hr_op_def hr_op_parallel_do_grad = {
    .name = "parallel_do_grad",
    .inputs = "parallel_scopes:scopes Out@GRAD*? inputs*?:unbound",
    .outputs = "X@GRAD*?",
    .attrs = attrs,
    .state_size = sizeof(gathering),
    .kernels = {HR_FLOAT_KERNEL(run)},
    .setup = setup,
    .free_state = free_state,
};
