/* The queue between threads, and the ops and calls that push to and close any queue. */
#include "ops/reader/queue.h"

#include "ops/reader/node.h"

static void destroy(hr_object *object)
{
    hr_queue *queue = (hr_queue *)object;
    queue->type->free(queue);
    hr_item_pool_release(queue->items);
    hr_free(queue);
}

hr_queue *hr_queue_of(const hr_variable *variable)
{
    hr_object *object = variable ? variable->object : NULL;
    return object && object->destroy == destroy ? (hr_queue *)object : NULL;
}

static hr_status make(hr_op *op, const hr_queue_type *type, hr_error *err)
{
    hr_queue *queue = hr_calloc(1, type->size);
    if (!queue) return hr_no_memory(err);
    *queue = (hr_queue){{1, destroy}, type, hr_item_pool_create()};
    hr_status status = queue->items ? type->create(queue, op, err) : hr_no_memory(err);
    if (status)
        destroy(&queue->object);
    else
        hr_variable_set_object(op->out[0], &queue->object);
    return status;
}

hr_status hr_queue_make(hr_op *op, const hr_queue_type *type, hr_error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    hr_status status = hr_queue_of(op->out[0]) ? HR_OK : make(op, type, err);
    pthread_mutex_unlock(&lock);
    return status;
}

/* ---- Between threads ---- */

typedef struct local_queue {
    hr_queue queue;
    hr_blocking_queue *items;
} local_queue;

typedef struct queue_attrs {
    int64_t capacity;
} queue_attrs;

static hr_blocking_queue *items_of(hr_queue *queue)
{
    return ((local_queue *)queue)->items;
}

static hr_status push(hr_queue *queue, hr_queue_wait *wait, hr_batch *item, hr_error *err)
{
    (void)err;
    return hr_blocking_queue_send(items_of(queue), wait, item);
}

static hr_status pop(hr_queue *queue, hr_queue_wait *wait, hr_batch **item, hr_error *err)
{
    (void)err;
    return hr_blocking_queue_receive(items_of(queue), wait, item);
}

static hr_status close_local(hr_queue *queue, hr_error *err)
{
    (void)err;
    hr_blocking_queue_close(items_of(queue));
    return HR_OK;
}

static hr_status reopen(hr_queue *queue, hr_error *err)
{
    (void)err;
    hr_blocking_queue_reopen(items_of(queue));
    return HR_OK;
}

static hr_status create(hr_queue *queue, const hr_op *op, hr_error *err)
{
    size_t capacity = (size_t)((const queue_attrs *)op->state)->capacity;
    local_queue *self = (local_queue *)queue;
    self->items = hr_blocking_queue_create(capacity);
    return self->items ? HR_OK : hr_no_memory(err);
}

static void free_local(hr_queue *queue)
{
    hr_blocking_queue_free(items_of(queue));
}

static hr_status create_queue(hr_op *op, hr_error *err)
{
    static const hr_queue_type type = {push,   pop,       close_local, reopen, sizeof(local_queue),
                                       create, free_local};
    return hr_queue_make(op, &type, err);
}

/* ---- Ops ---- */

static hr_status enqueue(hr_op *op, hr_error *err)
{
    hr_queue *queue = hr_queue_of(op->in[0]);
    if (!queue) return hr_no_object(op->inputs[0].name, "queue", err);
    hr_item *item = hr_item_take(queue->items, op->in_count - 1, NULL);
    hr_status status = item ? HR_OK : hr_no_memory(err);
    for (int i = 1; !status && i < op->in_count; i++) {
        status = hr_item_set(item, i - 1, op->in[i], &op->context->fence, err);
        if (hr_variable_is_cu_seqlens(op->in[i], op->inputs[i].name))
            hr_item_name_cu_seqlens(item, i - 1);
    }
    hr_batch *batch = NULL;
    status = hr_item_finish(item, status, &batch);
    if (status) return status;
    hr_queue_wait wait = {0};
    do {
        wait.deadline = hr_op_deadline(op);
        status = queue->type->push(queue, &wait, batch, err);
    } while (status == HR_PENDING && !hr_op_should_stop(op));
    if (status) hr_batch_release(batch);
    return status;
}

static hr_status close_queue(hr_op *op, hr_error *err)
{
    hr_queue *queue = hr_queue_of(op->in[0]);
    return queue ? queue->type->close(queue, err) : hr_no_object(op->inputs[0].name, "queue", err);
}

static const hr_option attrs[] = {
    HR_ATTR(queue_attrs, capacity, INT, "Items that it holds before a push waits", .def = "2",
            .min = 1, .max = 1 << 20),
    {0},
};

#define PUSH                                                                 \
    .inputs = "Queue:queue X*:host", .flags = HR_OP_CONSTANT | HR_OP_EFFECT, \
    .kernels = {{.run = enqueue}}, .setup = hr_setup_blocking

const hr_op_def hr_op_create_queue = {
    .name = "create_queue",
    .help = "Makes a queue between threads, unless Out holds one",
    .outputs = "Out:queue",
    .attrs = attrs,
    .state_size = sizeof(queue_attrs),
    .flags = HR_OP_STARTUP | HR_OP_CONSTANT,
    .kernels = {{.run = create_queue}},
};
const hr_op_def hr_op_enqueue = {
    "enqueue", "Waits for room and pushes an item; a closed queue ends the run", PUSH};
const hr_op_def hr_op_send = {
    "send",
    "Waits until a channel's other end asks, and sends it an item; a closed channel ends the run",
    PUSH};
const hr_op_def hr_op_close_queue = {
    .name = "close_queue",
    .help = "Ends the data of a queue or a channel",
    .inputs = "Queue:queue",
    .flags = HR_OP_CONSTANT | HR_OP_EFFECT,
    .kernels = {{.run = close_queue}},
};

/* ---- From C ---- */

static hr_variable *find(hr_scope *scope, const char *name)
{
    return name ? hr_scope_find(scope, name) : NULL;
}

hr_status hr_scope_push(hr_scope *scope, const char *name, const hr_feed *tensors, size_t count,
                        hr_error *err)
{
    hr_queue *queue = hr_queue_of(find(scope, name));
    if (!queue) return hr_no_object(name, "queue", err);
    if (!tensors || !count || count > HR_MAX_ITEM_TENSORS)
        return hr_fail(err, HR_EINVAL, "an item has from 1 to %d tensors", HR_MAX_ITEM_TENSORS);
    hr_item *item = hr_item_take(queue->items, (int)count, NULL);
    hr_status status = item ? HR_OK : hr_no_memory(err);
    hr_fence fence = {0};
    for (size_t i = 0; !status && i < count; i++) {
        hr_tensor tensor;
        status = hr_feed_tensor(&tensors[i], &tensor, err);
        if (!status) status = hr_variable_set(&item->values[i], &tensor, false, NULL, &fence, err);
        if (status) hr_error_prefix(err, "push to '%s': tensor %zu", name, i);
    }
    hr_fence_free(&fence);
    hr_batch *batch = NULL;
    status = hr_item_finish(item, status, &batch);
    if (status) return status;
    status = queue->type->push(queue, &(hr_queue_wait){0}, batch, err);
    if (status) hr_batch_release(batch);
    return status;
}

hr_status hr_scope_close_queue(hr_scope *scope, const char *name, hr_error *err)
{
    hr_queue *queue = hr_queue_of(find(scope, name));
    return queue ? queue->type->close(queue, err) : hr_no_object(name, "queue", err);
}

hr_status hr_scope_reset_reader(hr_scope *scope, const char *name, hr_error *err)
{
    const hr_variable *variable = find(scope, name);
    hr_queue *queue = hr_queue_of(variable);
    hr_node *node = hr_node_of(variable);
    if (queue) return queue->type->reopen(queue, err);
    return node ? hr_node_reset(node, -1, err) : hr_no_object(name, "reader", err);
}
