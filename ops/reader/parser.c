/* The reader op that runs a parser chain. */
#include "ops/reader/node.h"

typedef struct parsing {
    const char *parser_chain;
} parsing;

static bool lower(const hr_node *node, hr_lowering *lowering)
{
    if (lowering->batch_size || lowering->device) return false;
    lowering->has_fields = true;
    if (node->restricted) lowering->step_rights = &node->runtime->rights;
    lowering->out_of_memory |=
        !hr_buf_printf(&lowering->chain, "%s%s", lowering->chain.size ? " | " : "",
                       ((const parsing *)node->state)->parser_chain);
    return true;
}

/* Only a node that could not be lowered is opened. */
static hr_status refuse(hr_node *node, hr_error *err)
{
    (void)node;
    return hr_fail(err, HR_EINVAL,
                   "create_parser_reader works on the records of files: only shuffle, multi-pass "
                   "and parser readers may come between it and the file reader, which must have no "
                   "batch_size in its options");
}

static hr_status run(hr_op *op, hr_error *err)
{
    static const hr_node_type type = {.lower = lower, .parses = true, .open = refuse};
    return hr_node_make(op, &type, false, err);
}

static const hr_option attrs[] = {
    HR_ATTR(parsing, parser_chain, STRING, "The steps that turn a record into fields",
            .flags = HR_REQUIRED),
    {0},
};

const hr_op_def hr_op_create_parser_reader = {
    .name = "create_parser_reader",
    .help = "Parses the records of a file reader on the pool; each item is one sample",
    HR_DECORATOR_OP(parsing, attrs, run),
};
