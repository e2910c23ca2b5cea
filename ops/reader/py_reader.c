/* The reader that pops a queue. */
#include "ops/reader/node.h"
#include "ops/reader/queue.h"

typedef struct popping {
    hr_item_shapes shapes;
    hr_queue *queue;
    pthread_mutex_t gate; /* of `is_shut`, and of opening and closing */
    bool is_shut;
} popping;

static hr_status create(hr_node *node, const hr_op *op, hr_error *err)
{
    popping *s = node->state;
    hr_queue *queue = hr_queue_of(op->in[0]);
    if (!queue) return hr_no_object(op->inputs[0].name, "queue", err);
    s->queue = hr_object_retain(&queue->object);
    pthread_mutex_init(&s->gate, NULL);
    return HR_OK;
}

static hr_status next(hr_node *node, hr_batch **item, hr_error *err)
{
    hr_queue *queue = ((popping *)node->state)->queue;
    return queue->type->pop(queue, &(hr_queue_wait){.deadline = node->deadline}, item, err);
}

static hr_status restart(hr_node *node, hr_error *err)
{
    popping *s = node->state;
    pthread_mutex_lock(&s->gate);
    hr_status status = s->is_shut ? HR_OK : s->queue->type->reopen(s->queue, err);
    pthread_mutex_unlock(&s->gate);
    return status;
}

/* A queue that fails here fails again at the next pop. */
static void shut(hr_node *node, bool is_shut)
{
    popping *s = node->state;
    pthread_mutex_lock(&s->gate);
    s->is_shut = is_shut;
    (void)(is_shut ? s->queue->type->close : s->queue->type->reopen)(s->queue, NULL);
    pthread_mutex_unlock(&s->gate);
}

static void close_node(hr_node *node)
{
    popping *s = node->state;
    if (!s->queue) return;
    pthread_mutex_destroy(&s->gate);
    hr_object_release(&s->queue->object);
}

static hr_status run(hr_op *op, hr_error *err)
{
    static const hr_node_type type = {
        .create = create, .next = next, .restart = restart, .shut = shut, .close = close_node};
    return hr_node_make(op, &type, false, err);
}

static const hr_option attrs[] = {HR_ITEM_SHAPE_ATTRS, {0}};

const hr_op_def hr_op_create_py_reader = {
    .name = "create_py_reader",
    .help = "Pops a queue, which a reset empties and reopens",
    .inputs = "blocking_queue:queue",
    .flags = HR_OP_STARTUP | HR_OP_CONSTANT,
    HR_READER_OP(popping, attrs, run),
};
