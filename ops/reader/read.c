/* Ops that take an item, and make variables views of its tensors: read, dequeue and recv. */
#include "ops/reader/node.h"
#include "ops/reader/queue.h"

typedef struct reading {
    bool throw_eof_exp, infer_out, replace_feeds;
    int *fields;     /* for each output */
    uint64_t reader; /* that they were found for, with so many tensors in an item */
    int field_count;
} reading;

static hr_status setup(hr_op *op, hr_env *env, hr_error *err)
{
    reading *s = op->state;
    s->fields = hr_env_alloc(env, (size_t)op->out_count, sizeof *s->fields);
    if (!s->fields) return hr_no_memory(err);
    hr_status status = hr_setup_blocking(op, env, err);
    for (int i = 0; !status && i < op->out_count; i++) {
        hr_slot *slot = NULL;
        if (op->outputs[i].name) status = hr_env_write(env, op->outputs[i].name, &slot, err);
        if (!status && slot) slot->transient = true;
    }
    return status;
}

static bool match_by_name(hr_op *op, const hr_batch *item, int *fields)
{
    for (int i = 0; i < op->out_count; i++) {
        const hr_tensor *tensor =
            op->outputs[i].name ? hr_batch_get(item, op->outputs[i].name) : NULL;
        if (!tensor) return false;
        fields[i] = (int)(tensor - item->tensors);
    }
    return true;
}

static hr_status match(hr_op *op, const hr_batch *item, int *fields, hr_error *err)
{
    if (match_by_name(op, item, fields)) return HR_OK;
    for (int i = 0; i < op->out_count; i++) fields[i] = i;
    if (item->field_count == op->out_count) return HR_OK;
    hr_error_set(err, HR_EINVAL, "an item has %d tensors for %d variables", item->field_count,
                 op->out_count);
    for (int i = 0; i < item->field_count && *item->names[i]; i++)
        hr_error_append(err, "%s%s", i ? ", " : "; name each variable after one of ",
                        item->names[i]);
    return HR_EINVAL;
}

/* Adds and drops sizes of 1 after the first, so that labels [N] fit a variable [N,1]. */
static hr_tensor fitted(const hr_tensor *tensor, const hr_tensor *declared)
{
    hr_tensor result = *tensor;
    if (tensor->rank == declared->rank || !tensor->rank || !declared->rank) return result;
    int from = 1;
    for (result.rank = 1; result.rank < declared->rank; result.rank++) {
        while (from < tensor->rank && tensor->shape[from] == 1) from++;
        bool is_one = declared->shape[result.rank] == 1;
        if (!is_one && from == tensor->rank) return *tensor;
        result.shape[result.rank] = is_one ? 1 : tensor->shape[from++];
    }
    while (from < tensor->rank && tensor->shape[from] == 1) from++;
    return from == tensor->rank ? result : *tensor;
}

static hr_status hand_out(hr_op *op, uint64_t reader, hr_batch *item, hr_error *err)
{
    reading *s = op->state;
    if (s->reader != reader || s->field_count != item->field_count) {
        s->field_count = 0;
        hr_status status = match(op, item, s->fields, err);
        if (status) return status;
        s->reader = reader;
        s->field_count = item->field_count;
    }
    for (int i = 0; i < op->out_count; i++) {
        const hr_slot *slot = op->outputs[i].slot;
        if (!slot) continue;
        hr_tensor tensor = fitted(&item->tensors[s->fields[i]], &slot->declared);
        hr_status status = hr_check_declared(&tensor, &slot->declared, err);
        if (status) {
            hr_error_prefix(err, "'%s'", slot->name);
            return status;
        }
        hr_variable_view(op->out[i], &tensor, slot->nhwc, item);
    }
    return HR_OK;
}

static hr_status give_nothing(hr_op *op, hr_error *err)
{
    hr_tensor empty = hr_vector(HR_FLOAT32, 0);
    hr_status status = HR_OK;
    for (int i = 0; !status && i < op->out_count; i++)
        if (op->out[i]) status = hr_variable_shape(op->out[i], &empty, false, err);
    return status;
}

/* Resetting a source that can block ends a wait for it, also between two deadlines. */
static hr_status wait_for_item(const hr_op *op, hr_node *node, hr_batch **item, hr_error *err)
{
    const hr_node *source = node->source;
    int64_t resets = source->resets;
    for (;;) {
        hr_status status = hr_node_next(node, hr_op_deadline(op), item, err);
        if (status != HR_PENDING || hr_op_should_stop(op)) return status;
        if (source->type->shut && source->resets != resets) return HR_END;
    }
}

static hr_status read_item(hr_op *op, hr_error *err)
{
    const reading *s = op->state;
    hr_node *node = hr_node_of(op->in[0]);
    if (!node) return hr_no_object(op->inputs[0].name, "reader", err);
    if (s->reader != node->id) hr_node_expose(node);
    hr_batch *item = NULL;
    hr_status status = wait_for_item(op, node, &item, err);
    if (!status) status = hand_out(op, node->id, item, err);
    hr_batch_release(item);
    return status == HR_END && !s->throw_eof_exp ? give_nothing(op, err) : status;
}

static hr_status dequeue(hr_op *op, hr_error *err)
{
    hr_queue *queue = hr_queue_of(op->in[0]);
    if (!queue) return hr_no_object(op->inputs[0].name, "queue", err);
    hr_batch *item = NULL;
    hr_queue_wait wait = {0};
    hr_status status;
    do {
        wait.deadline = hr_op_deadline(op);
        status = queue->type->pop(queue, &wait, &item, err);
    } while (status == HR_PENDING && !hr_op_should_stop(op));
    if (!status) status = hand_out(op, 0, item, err);
    hr_batch_release(item);
    return status;
}

#define REPLACE_FEEDS                     \
    HR_ATTR(reading, replace_feeds, BOOL, \
            "When added, take the place of the feed ops of Out, as without Out")

static const hr_option queue_attrs[] = {REPLACE_FEEDS, {0}};
static const hr_option attrs[] = {
    HR_ATTR(reading, throw_eof_exp, BOOL,
            "The end of data ends the run; otherwise it gives float32[0]", .def = "true"),
    HR_ATTR(reading, infer_out, BOOL, "No effect: the outputs are declared", .def = "true"),
    REPLACE_FEEDS,
    {0},
};

#define TAKE(slot, kernel)                                              \
    .inputs = (slot), .outputs = "Out*", .state_size = sizeof(reading), \
    .flags = HR_OP_CONSTANT | HR_OP_EFFECT, .kernels = {{.run = (kernel)}}, .setup = setup

const hr_op_def hr_op_read = {
    "read",
    "Takes a reader's next item: fields by the variables' names if all match, else in order",
    .attrs = attrs, TAKE("Reader:reader", read_item)};
const hr_op_def hr_op_dequeue = {
    "dequeue", "Waits for a queue's next item; a closed and empty queue ends the run",
    .attrs = queue_attrs, TAKE("Queue:queue", dequeue)};
const hr_op_def hr_op_recv = {
    "recv", "Asks a channel's other ends for their next item; their end of data ends the run",
    .attrs = queue_attrs, TAKE("Queue:queue", dequeue)};
