/* Several epochs of a reader as one. */
#include "ops/reader/node.h"

typedef struct passes {
    int64_t pass_num;
    int64_t done, count_at_start; /* of this pass */
} passes;

static bool lower(const hr_node *node, hr_lowering *lowering)
{
    if (lowering->batch_size || lowering->device || lowering->passes > INT32_MAX) return false;
    lowering->passes = HR_MAX(lowering->passes, 1) * ((const passes *)node->state)->pass_num;
    return true;
}

static hr_status start_pass(hr_node *node, int64_t pass, hr_error *err)
{
    passes *s = node->state;
    s->done = pass;
    s->count_at_start = node->count;
    if (node->epoch >= INT64_MAX / 4 / s->pass_num)
        return hr_fail(err, HR_EINVAL, "too many passes");
    return hr_node_restart(node->input, node->epoch * s->pass_num + pass, err);
}

/* After a pass without items, no more are tried. */
static hr_status next(hr_node *node, hr_batch **item, hr_error *err)
{
    const passes *s = node->state;
    hr_status status = hr_node_next(node->input, node->deadline, item, err);
    if (status != HR_END || s->done + 1 == s->pass_num || node->count == s->count_at_start)
        return status;
    status = start_pass(node, s->done + 1, err);
    return status ? status : hr_node_next(node->input, node->deadline, item, err);
}

static hr_status restart(hr_node *node, hr_error *err)
{
    return start_pass(node, 0, err);
}

static hr_status run(hr_op *op, hr_error *err)
{
    static const hr_node_type type = {.lower = lower, .next = next, .restart = restart};
    return hr_node_make(op, &type, false, err);
}

static const hr_option attrs[] = {
    HR_ATTR(passes, pass_num, INT, "Passes before the end of data", .min = 1, .max = INT32_MAX,
            .flags = HR_REQUIRED),
    {0},
};

const hr_op_def hr_op_create_multi_pass_reader = {
    .name = "create_multi_pass_reader",
    .help = "Restarts its input at the end of data",
    HR_DECORATOR_OP(passes, attrs, run),
};
