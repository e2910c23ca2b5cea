/* Fluid's shuffle: it fills a buffer, permutes it and drains it. */
#include "ops/reader/node.h"

typedef struct shuffling {
    int64_t buffer_size, seed;
    hr_buf items;    /* of hr_batch * */
    bool is_filling; /* a wait for more of them goes on */
} shuffling;

static bool lower(const hr_node *node, hr_lowering *lowering)
{
    const shuffling *s = node->state;
    if (lowering->batch_size || lowering->device) return false;
    lowering->shuffles++;
    if (lowering->outer_shuffle_only) lowering->buffer_size = lowering->seed = 0;
    /* A pipeline shuffles once, for all of them. Frozen: how their seeds are joined. */
    lowering->buffer_size = HR_MAX(lowering->buffer_size, s->buffer_size);
    if (s->seed && lowering->seed)
        lowering->seed = (int64_t)hr_key((uint64_t)lowering->seed, (uint64_t)s->seed);
    else if (s->seed)
        lowering->seed = s->seed;
    return true;
}

/* A failure of the input repeats, so it can wait until the items before it are gone. */
static hr_status refill(hr_node *node, shuffling *s, hr_error *err)
{
    hr_status status = HR_OK;
    while (!status && HR_BUF_COUNT(s->items, hr_batch *) < (size_t)s->buffer_size) {
        hr_batch **room = hr_buf_room(&s->items, sizeof(hr_batch *));
        if (!room) return hr_no_memory(err);
        status = hr_node_next(node->input, node->deadline, room, err);
        if (!status) s->items.size += sizeof(hr_batch *);
    }
    s->is_filling = status == HR_PENDING;
    return s->items.size && !s->is_filling ? HR_OK : status;
}

static hr_status next(hr_node *node, hr_batch **item, hr_error *err)
{
    shuffling *s = node->state;
    hr_status status = s->items.size && !s->is_filling ? HR_OK : refill(node, s, err);
    if (status) return status;
    hr_batch **items = HR_BUF_ITEMS(s->items, hr_batch *);
    size_t count = HR_BUF_COUNT(s->items, hr_batch *);
    /* Frozen: this key decides what users' seeds give. */
    hr_rng rng = {hr_key(hr_key((uint64_t)s->seed, (uint64_t)node->epoch), (uint64_t)node->count)};
    size_t drawn = hr_rng_below(&rng, count);
    *item = items[drawn];
    items[drawn] = items[count - 1];
    s->items.size -= sizeof(hr_batch *);
    return HR_OK;
}

static hr_status restart(hr_node *node, hr_error *err)
{
    hr_release_items(&((shuffling *)node->state)->items);
    return hr_node_restart(node->input, node->epoch, err);
}

static void close_node(hr_node *node)
{
    shuffling *s = node->state;
    hr_release_items(&s->items);
    hr_buf_free(&s->items);
}

static hr_status run(hr_op *op, hr_error *err)
{
    static const hr_node_type type = {
        .lower = lower, .next = next, .restart = restart, .close = close_node};
    return hr_node_make(op, &type, false, err);
}

static const hr_option attrs[] = {
    HR_ATTR(shuffling, buffer_size, INT, "Items that are shuffled together", .min = 1,
            .max = INT32_MAX, .flags = HR_REQUIRED),
    HR_ATTR(shuffling, seed, INT, "Of the order, and of random parsers in its pipeline",
            .def = "0"),
    {0},
};

const hr_op_def hr_op_create_shuffle_reader = {
    .name = "create_shuffle_reader",
    .help = "Gives the items in a new order after each reset",
    HR_DECORATOR_OP(shuffling, attrs, run),
};
