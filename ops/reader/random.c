/* An endless reader of random numbers. */
#include "ops/reader/node.h"

typedef struct generator {
    hr_item_shapes shapes;
    double low, high;
    int64_t seed;
    hr_tensor *forms;
} generator;

static hr_status create(hr_node *node, const hr_op *op, hr_error *err)
{
    (void)op;
    generator *s = node->state;
    hr_ints ranks = s->shapes.ranks, sizes = s->shapes.shape_concat;
    s->forms = hr_arena_calloc(&node->arena, ranks.count, sizeof *s->forms);
    if (!s->forms) return hr_no_memory(err);
    size_t total = 0, used = 0;
    for (size_t i = 0; i < ranks.count; i++) total += (size_t)ranks.items[i];
    if (!ranks.count || ranks.count > HR_MAX_ITEM_TENSORS || total != sizes.count)
        return hr_fail(err, HR_EINVAL, "ranks must cut shape_concat into shapes");
    hr_status status = HR_OK;
    for (size_t i = 0; !status && i < ranks.count; i++) {
        s->forms[i] = (hr_tensor){HR_FLOAT32, .rank = (int)ranks.items[i]};
        for (int d = 0; d < s->forms[i].rank; d++) s->forms[i].shape[d] = sizes.items[used++];
        status = s->forms[i].rank < 2
                     ? hr_fail(err, HR_EINVAL, "each shape needs a batch dimension and another")
                     : hr_check_size(&s->forms[i], false, err);
    }
    return status;
}

static hr_status next(hr_node *node, hr_batch **batch, hr_error *err)
{
    const generator *s = node->state;
    /* Frozen: this key decides what users' seeds give. */
    hr_rng rng = {hr_key(hr_key((uint64_t)s->seed, (uint64_t)node->epoch), (uint64_t)node->count)};
    int count = (int)s->shapes.ranks.count;
    hr_item *item = hr_item_take(node->items, count, NULL);
    hr_status status = item ? HR_OK : hr_no_memory(err);
    for (int i = 0; !status && i < count; i++) {
        status = hr_variable_shape(&item->values[i], &s->forms[i], false, err);
        float *values = item->values[i].tensor.data;
        for (int64_t at = 0, end = hr_count(&s->forms[i]); !status && at < end; at++)
            values[at] = (float)(s->low + (s->high - s->low) * hr_rng_uniform(&rng));
    }
    return hr_item_finish(item, status, batch);
}

static hr_status run(hr_op *op, hr_error *err)
{
    static const hr_node_type type = {.create = create, .next = next};
    return hr_node_make(op, &type, true, err);
}

static const hr_option attrs[] = {
    HR_ITEM_SHAPE_ATTRS,
    HR_ATTR(generator, low, FLOAT, "The lower bound", .flags = HR_REQUIRED),
    HR_ATTR(generator, high, FLOAT, "The upper bound", .flags = HR_REQUIRED),
    HR_ATTR(generator, seed, INT, "Of the numbers", .def = "0"),
    {0},
};

const hr_op_def hr_op_create_random_data_generator = {
    .name = "create_random_data_generator",
    .help = "Gives items of uniform float32 numbers, without end",
    .flags = HR_OP_STARTUP | HR_OP_CONSTANT,
    HR_READER_OP(generator, attrs, run),
};
