/* Fluid's batching: items joined along dimension 0. */
#include "ops/reader/node.h"

typedef struct batching {
    int64_t batch_size;
    bool discard_leftover;
    hr_buf parts; /* of hr_batch *; kept while a wait goes on */
    hr_join_room room;
} batching;

/* A pipeline's batches end with each pass. */
static bool lower(const hr_node *node, hr_lowering *lowering)
{
    const batching *s = node->state;
    if (lowering->batch_size || lowering->device || lowering->passes > 1) return false;
    lowering->batch_size = s->batch_size;
    lowering->drops_leftover = s->discard_leftover;
    return true;
}

static hr_status next(hr_node *node, hr_batch **item, hr_error *err)
{
    batching *s = node->state;
    hr_status status = HR_OK;
    while (!status && HR_BUF_COUNT(s->parts, hr_batch *) < (size_t)s->batch_size) {
        hr_batch **room = hr_buf_room(&s->parts, sizeof(hr_batch *));
        status = room ? hr_node_next(node->input, node->deadline, room, err) : hr_no_memory(err);
        if (!status) s->parts.size += sizeof(hr_batch *);
    }
    if (status == HR_PENDING) return status;
    if (!status || (status == HR_END && s->parts.size && !s->discard_leftover))
        status = hr_items_join(node->items, &s->parts, false, &s->room, item, err);
    hr_release_items(&s->parts);
    return status;
}

static hr_status restart(hr_node *node, hr_error *err)
{
    hr_release_items(&((batching *)node->state)->parts);
    return hr_node_restart(node->input, node->epoch, err);
}

static void close_node(hr_node *node)
{
    batching *s = node->state;
    hr_release_items(&s->parts);
    hr_buf_free(&s->parts);
    hr_join_room_free(&s->room);
}

static hr_status run(hr_op *op, hr_error *err)
{
    static const hr_node_type type = {
        .lower = lower, .batches = true, .next = next, .restart = restart, .close = close_node};
    return hr_node_make(op, &type, false, err);
}

static const hr_option attrs[] = {
    HR_ATTR(batching, batch_size, INT, "Items in a batch", .min = 1, .max = INT32_MAX,
            .flags = HR_REQUIRED),
    HR_ATTR(batching, discard_leftover, BOOL, "Drop a last batch that is short", .def = "true"),
    {0},
};

const hr_op_def hr_op_create_batch_reader = {
    .name = "create_batch_reader",
    .help = "Joins items along dimension 0",
    HR_DECORATOR_OP(batching, attrs, run),
};
