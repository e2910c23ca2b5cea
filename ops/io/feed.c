/* feed and fetch only give columns to variables. A plan binds them, so they cost nothing in a run.
 */
#include "ops/common/common.h"

typedef struct column {
    int64_t col;
} column;

static hr_status check_place(hr_op *op, hr_env *env, hr_error *err)
{
    (void)op;
    return env->parent ? hr_fail(err, HR_EINVAL, "it must be in the outermost block") : HR_OK;
}

static const hr_option attrs[] = {
    HR_ATTR(column, col, INT, "The position among the feeds or the results", .def = "0",
            .max = INT32_MAX),
    {0},
};

const hr_op_def hr_op_feed = {
    .name = "feed",
    .help = "Names the variable that a feed without a name goes to",
    .inputs = "X?:unbound",
    .outputs = "Out:unbound",
    .attrs = attrs,
    .state_size = sizeof(column),
    .flags = HR_OP_CONSTANT,
    .setup = check_place,
};
const hr_op_def hr_op_fetch = {
    .name = "fetch",
    .help = "Names a result of a run that asks for none",
    .inputs = "X:unbound",
    .outputs = "Out?:unbound",
    .attrs = attrs,
    .state_size = sizeof(column),
    .flags = HR_OP_CONSTANT,
    .setup = check_place,
};
