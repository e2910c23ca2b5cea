/* The reader op that runs a block on each item. */
#include "core/tensor/packed_batch.h"
#include "ops/reader/node.h"

typedef struct custom {
    int64_t sub_block;
    hr_strings source_var_names, sink_var_names;
    hr_program *program; /* the op's copy, from which each node prepares its own plan */

    hr_plan *plan;
    hr_scope *scope;
    hr_feed *feeds;
} custom;

static hr_status setup(hr_op *op, hr_env *env, hr_error *err)
{
    if (hr_desc_sub_block(op->desc) < 0) return hr_fail(err, HR_EINVAL, "sub_block is no block");
    return hr_program_clone(env->context->plan->program, &((custom *)op->state)->program, err);
}

static void free_state(void *state)
{
    hr_program_free(((custom *)state)->program);
}

static hr_status create(hr_node *node, const hr_op *op, hr_error *err)
{
    (void)op;
    custom *s = node->state;
    size_t count = s->source_var_names.count;
    s->feeds = hr_arena_calloc(&node->arena, count, sizeof *s->feeds);
    s->scope = hr_scope_create(NULL);
    if (!s->feeds || !s->scope) return hr_no_memory(err);
    for (size_t i = 0; i < count; i++) s->feeds[i].name = s->source_var_names.items[i];
    hr_plan_request request = {(int)s->sub_block, NULL, s->feeds, count, s->sink_var_names.items};
    return hr_plan_create(node->runtime, s->program, &request, &s->plan, err);
}

/* A later batch reader would join the offsets of packing wrongly under any other name. */
static hr_status check_passed_on(const custom *s, const hr_batch *input, int field, hr_error *err)
{
    const char *name = s->source_var_names.items[field];
    if (!hr_is_cu_seqlens(input, field) || strcmp(name, HR_CU_SEQLENS) == 0 ||
        !hr_has_name(s->sink_var_names, name))
        return HR_OK;
    return hr_fail(err, HR_EINVAL,
                   "create_custom_reader: '%s' passes on _cu_seqlens, and so needs that name",
                   name);
}

static hr_status next(hr_node *node, hr_batch **item, hr_error *err)
{
    custom *s = node->state;
    hr_batch *input = NULL;
    hr_status status = hr_node_next(node->input, node->deadline, &input, err);
    if (!status && (size_t)input->field_count != s->source_var_names.count)
        status =
            hr_fail(err, HR_EINVAL, "create_custom_reader: an item has %d tensors for %zu sources",
                    input->field_count, s->source_var_names.count);
    for (int i = 0; !status && i < input->field_count; i++) {
        s->feeds[i].tensor = &input->tensors[i];
        status = check_passed_on(s, input, i, err);
    }
    /* What the block draws must not depend on how far ahead it runs. */
    s->plan->own_key =
        hr_key(hr_key(node->runtime->seed, (uint64_t)node->epoch), (uint64_t)node->count) | 1;
    if (!status) status = hr_plan_run(s->plan, s->scope, s->feeds, item, err);
    hr_batch_release(input);
    return status;
}

static void close_node(hr_node *node)
{
    custom *s = node->state;
    hr_plan_free(s->plan);
    hr_scope_free(s->scope);
}

static hr_status run(hr_op *op, hr_error *err)
{
    static const hr_node_type type = {.create = create, .next = next, .close = close_node};
    return hr_node_make(op, &type, false, err);
}

static const hr_option attrs[] = {
    HR_ATTR(custom, sub_block, INT, "The block to run", .flags = HR_REQUIRED),
    HR_ATTR(custom, source_var_names, STRINGS, "Its variables that get an item's tensors",
            .flags = HR_REQUIRED),
    HR_ATTR(custom, sink_var_names, STRINGS, "Its variables that make the new item",
            .flags = HR_REQUIRED),
    {0},
};

/* It stays in the program that has its block. */
const hr_op_def hr_op_create_custom_reader = {
    .name = "create_custom_reader",
    .help = "Runs a block on each item, on the CPU and in a scope of its own",
    .inputs = "UnderlyingReader:reader",
    .flags = HR_OP_CONSTANT | HR_OP_EFFECT,
    HR_READER_OP(custom, attrs, run),
    .setup = setup,
    .free_state = free_state,
};
