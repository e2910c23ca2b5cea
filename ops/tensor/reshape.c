/* Ops that keep the values: reshape, cast and assign, with their gradients. */
#include "ops/common/common.h"

typedef struct change {
    hr_ints shape;
    hr_dtype in_dtype, out_dtype;
} change;

/* 0 copies a size of X. One size of -1 takes what is left. */
static hr_status resolve(const hr_op *op, hr_ints wish, hr_tensor *out, hr_error *err)
{
    const hr_tensor *x = hr_in(op, 0);
    hr_tensor rest = *x; /* without the sizes that are copied, which may be unknown */
    int open = -1;
    int64_t known = 1;
    for (int d = 0; d < out->rank; d++) {
        int64_t size = out->shape[d] = wish.items[d];
        if (!size && d < x->rank)
            out->shape[d] = x->shape[d], rest.shape[d] = 1;
        else if (size == -1 && open < 0)
            open = d;
        else if (size <= 0 || __builtin_mul_overflow(known, size, &known))
            return hr_bad_inputs(op, err, "the new shape is invalid");
    }
    int64_t count = hr_count(&rest);
    if (count < 0) return HR_OK;
    if (open >= 0) out->shape[open] = count / known;
    if (open >= 0 ? count % known == 0 : count == known) return HR_OK;
    return hr_bad_inputs(op, err, "X does not fit the shape %s",
                         hr_shape_text(wish.items, out->rank).text);
}

/* XShape has no elements: its shape is 0 and then that of X. */
static hr_status infer_reshape(hr_op *op, hr_tensor *out, hr_error *err)
{
    const hr_tensor *x = hr_in(op, 0), *given = op->in[1] ? hr_in(op, 1) : NULL;
    hr_ints wish = ((const change *)op->state)->shape;
    if (given && given->dtype != HR_INT64) return hr_bad_inputs(op, err, "Shape must be integers");
    if (given && !hr_is_building(op)) {
        wish = (hr_ints){given->data, (size_t)hr_count(given)};
        op->settled = false;
    }
    if (wish.count > HR_MAX_RANK || (op->out_count > 1 && x->rank == HR_MAX_RANK))
        return hr_bad_inputs(op, err, "there are too many dimensions");
    if (op->out_count > 1) {
        out[1] = (hr_tensor){x->dtype, .rank = x->rank + 1};
        memcpy(out[1].shape + 1, x->shape, (size_t)x->rank * sizeof *x->shape);
    }
    *out = *x;
    out->rank = (int)wish.count;
    return resolve(op, wish, out, err);
}

/* The inputs are Out@GRAD, and X or XShape. */
static hr_status infer_reshape_gradient(hr_op *op, hr_tensor *out, hr_error *err)
{
    *out = hr_variable_dense_form(op->in[1]);
    out->dtype = HR_FLOAT32;
    if (!strcmp(op->inputs[1].role->name, "XShape") && out->rank)
        memmove(out->shape, out->shape + 1, (size_t)--out->rank * sizeof *out->shape);
    return hr_expect_count(op, 0, hr_count(out), err);
}

static hr_status infer_cast(hr_op *op, hr_tensor *out, hr_error *err)
{
    *out = *hr_in(op, 0);
    out->dtype = ((const change *)op->state)->out_dtype;
    return out->dtype ? HR_OK : hr_fail(err, HR_EINVAL, "out_dtype is not set");
}

static hr_status cast(hr_op *op, hr_error *err)
{
    (void)err;
    const hr_tensor *x = hr_in(op, 0), *out = &op->out[0]->tensor;
    hr_cast_elements(out->data, out->dtype, x->data, x->dtype, hr_count(x));
    return HR_OK;
}

static hr_status infer_assign(hr_op *op, hr_tensor *out, hr_error *err)
{
    return hr_is_building(op) ? hr_infer_same(op, out, err) : HR_OK;
}

static hr_status assign(hr_op *op, hr_error *err)
{
    return hr_variable_copy(op->out[0], op->in[0], err);
}

static const hr_option reshape_attrs[] = {
    HR_ATTR(change, shape, INTS,
            "0 copies a size, and -1 takes the rest; the input Shape overrides it",
            .flags = HR_REQUIRED),
    {0},
};

static const hr_option cast_attrs[] = {
    HR_ATTR(change, out_dtype, DTYPE, "The new type", .flags = HR_REQUIRED),
    HR_ATTR(change, in_dtype, DTYPE, "Not needed: X has its type"),
    {0},
};

#define RESHAPE                                                                       \
    .inputs = "X Shape?:index", .attrs = reshape_attrs, .state_size = sizeof(change), \
    .infer = infer_reshape, .kernels = {{.run = hr_copy_elements}}
#define GRADIENT(slots, rule)                                \
    .inputs = (slots), .outputs = "X@GRAD", .infer = (rule), \
    .kernels = {HR_FLOAT_KERNEL(hr_copy_elements)}

const hr_op_def hr_op_reshape = {"reshape", "The same elements in another shape", .outputs = "Out",
                                 RESHAPE};
const hr_op_def hr_op_reshape2 = {"reshape2", "reshape, as later versions spell it",
                                  .outputs = "Out XShape", RESHAPE};
const hr_op_def hr_op_reshape_grad = {"reshape_grad",
                                      GRADIENT("Out@GRAD X", infer_reshape_gradient)};
const hr_op_def hr_op_reshape2_grad = {"reshape2_grad",
                                       GRADIENT("Out@GRAD XShape", infer_reshape_gradient)};
const hr_op_def hr_op_cast_grad = {"cast_grad", GRADIENT("Out@GRAD", hr_infer_same)};
const hr_op_def hr_op_assign_grad = {"assign_grad", GRADIENT("Out@GRAD", hr_infer_same)};

const hr_op_def hr_op_cast = {
    .name = "cast",
    .help = "Converts the elements; floats become integers by truncation, and saturate",
    .inputs = "X",
    .outputs = "Out",
    .attrs = cast_attrs,
    .state_size = sizeof(change),
    .infer = infer_cast,
    .kernels = {{cast, .any_layout = true}},
};
const hr_op_def hr_op_assign = {
    .name = "assign",
    .help = "Copies a variable, wherever it is",
    .inputs = "X:any",
    .outputs = "Out",
    .infer = infer_assign,
    .kernels = {{assign, .any_layout = true}},
};
