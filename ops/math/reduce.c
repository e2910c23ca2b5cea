/* mean, reduce_mean and reduce_sum, with their gradients. */
#include "ops/common/broadcast.h"

typedef struct reduction {
    hr_ints dim;
    bool keep_dim, reduce_all;
    float factor; /* of a mean */
    hr_broadcast walk;
} reduction;

static const hr_option attrs[] = {
    HR_ATTR(reduction, dim, INTS, "The axes to reduce; negative ones count from the end",
            .def = "[0]"),
    HR_ATTR(reduction, keep_dim, BOOL, "Leave them in the shape, as 1"),
    HR_ATTR(reduction, reduce_all, BOOL, "Reduce all axes"),
    {0},
};

/* `mean` has no attributes, and so no axes, which stands for all. */
static hr_status infer(hr_op *op, hr_tensor *out, hr_error *err)
{
    reduction *state = op->state;
    const hr_tensor *x = hr_in(op, 0);
    unsigned reduced = state->reduce_all || !state->dim.count ? ~0u : 0;
    for (size_t i = 0; i < state->dim.count && !state->reduce_all; i++) {
        int axis = 0;
        hr_status status = hr_find_axis(state->dim.items[i], x->rank, &axis, err);
        if (status) return status;
        reduced |= 1u << axis;
    }
    int64_t kept[HR_MAX_RANK], terms = 1;
    *out = reduced & 1 ? hr_vector(HR_FLOAT32, 1) : *x;
    out->rank = 0;
    for (int d = 0; d < x->rank; d++) {
        kept[d] = reduced >> d & 1 ? 1 : x->shape[d];
        if (reduced >> d & 1) terms *= x->shape[d];
        if (state->keep_dim || !(reduced >> d & 1)) out->shape[out->rank++] = kept[d];
    }
    if (!out->rank) *out = hr_vector(HR_FLOAT32, 1);
    state->factor = strstr(op->def->name, "mean") ? 1 / (float)terms : 1;
    if (!hr_is_building(op)) state->walk = hr_broadcast_of(x, kept);
    return HR_OK;
}

static hr_status reduce(hr_op *op, hr_error *err)
{
    (void)err;
    const reduction *state = op->state;
    float *out = hr_out_data(op, 0), factor = state->factor;
    int64_t count = hr_count(&op->out[0]->tensor);
    hr_broadcast_reduce(&state->walk, hr_in_data(op, 0), out, count);
    HR_EACH(i, count) out[i] *= factor;
    return HR_OK;
}

static hr_status infer_gradient(hr_op *op, hr_tensor *out, hr_error *err)
{
    return hr_infer_gradient(op, out, infer, err);
}

static hr_status spread(hr_op *op, hr_error *err)
{
    (void)err;
    const reduction *state = op->state;
    const hr_broadcast *walk = &state->walk;
    float *dx = hr_out_data(op, 0), factor = state->factor;
    for (int64_t row = 0; row < walk->rows; row++, dx += walk->width) {
        const float *from = (const float *)hr_in_data(op, 1) + hr_broadcast_start(walk, row);
        HR_EACH(i, walk->width) dx[i] = factor * from[walk->moves ? i : 0];
    }
    return HR_OK;
}

#define FORWARD                                                                       \
    .inputs = "X", .outputs = "Out", .state_size = sizeof(reduction), .infer = infer, \
    .kernels = {HR_FLOAT_KERNEL(reduce)},                                             \
    HR_ASSUMES({"out_dtype", "-1|5|6"} /* X's, or a float */)
#define GRADIENT                                                                  \
    .inputs = "X Out@GRAD", .outputs = "X@GRAD", .state_size = sizeof(reduction), \
    .infer = infer_gradient, .kernels = {HR_FLOAT_KERNEL(spread)}

const hr_op_def hr_op_mean = {"mean", "The mean of all elements, with shape [1]", FORWARD};
const hr_op_def hr_op_reduce_mean = {"reduce_mean", "Means along axes", .attrs = attrs, FORWARD};
const hr_op_def hr_op_reduce_sum = {"reduce_sum", "Sums along axes", .attrs = attrs, FORWARD};
const hr_op_def hr_op_mean_grad = {"mean_grad", GRADIENT};
const hr_op_def hr_op_reduce_mean_grad = {"reduce_mean_grad", .attrs = attrs, GRADIENT};
const hr_op_def hr_op_reduce_sum_grad = {"reduce_sum_grad", .attrs = attrs, GRADIENT};
