/* flatten_contiguous_range, with its gradient. */
#include "ops/common/common.h"

typedef struct flattening {
    int64_t start_axis, stop_axis;
} flattening;

static hr_status infer(hr_op *op, hr_tensor *out, hr_error *err)
{
    const flattening *s = op->state;
    const hr_tensor *x = hr_in(op, 0);
    int first = 0, last = 0, rank = HR_MAX(x->rank, 1); /* a scalar becomes a vector */
    hr_status status = hr_find_axis(s->start_axis, rank, &first, err);
    if (!status) status = hr_find_axis(s->stop_axis, rank, &last, err);
    if (status) return status;
    if (first > last) return hr_bad_inputs(op, err, "start_axis lies after stop_axis");
    *out = *x;
    out->rank = first;
    out->shape[out->rank++] = hr_sizes_product(x, first, HR_MIN(last + 1, x->rank));
    for (int d = last + 1; d < x->rank; d++) out->shape[out->rank++] = x->shape[d];
    return HR_OK;
}

/* The inputs are Out@GRAD and X. */
static hr_status infer_gradient(hr_op *op, hr_tensor *out, hr_error *err)
{
    *out = *hr_in(op, 1);
    return hr_expect_count(op, 0, hr_count(out), err);
}

static const hr_option attrs[] = {
    HR_ATTR(flattening, start_axis, INT, "The first of the axes that become one", .def = "1"),
    HR_ATTR(flattening, stop_axis, INT, "The last of them; -1 is the last of X", .def = "1"),
    {0},
};

const hr_op_def hr_op_flatten_contiguous_range = {
    .name = "flatten_contiguous_range",
    .help = "The same elements, with a run of axes joined into one",
    .inputs = "X",
    .outputs = "Out",
    .attrs = attrs,
    .state_size = sizeof(flattening),
    .infer = infer,
    .kernels = {{.run = hr_copy_elements}},
};
const hr_op_def hr_op_flatten_contiguous_range_grad = {
    .name = "flatten_contiguous_range_grad",
    .inputs = "Out@GRAD X",
    .outputs = "X@GRAD",
    .infer = infer_gradient,
    .kernels = {HR_FLOAT_KERNEL(hr_copy_elements)},
};
