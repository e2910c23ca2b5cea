/* Ops of any number of inputs: concat and sum, with their gradients. */
#include "ops/common/common.h"

typedef struct joint {
    int64_t axis;
    int dimension;
} joint;

static int parts_of(const hr_op *op)
{
    return op->inputs[0].role->count;
}

static hr_status infer_concat(hr_op *op, hr_tensor *out, hr_error *err)
{
    joint *s = op->state;
    *out = *hr_in(op, 0);
    hr_status status = hr_find_axis(s->axis, out->rank, &s->dimension, err);
    if (status) return status;
    int64_t total = 0;
    out->shape[s->dimension] = -1;
    for (int i = 0; i < parts_of(op); i++) {
        const hr_tensor *part = hr_in(op, i);
        if (part->dtype != out->dtype || !hr_same_shape(part, out))
            return hr_bad_inputs(op, err, "the inputs must differ only along axis %d",
                                 s->dimension);
        int64_t size = part->shape[s->dimension];
        if (size < 0 || total < 0 || __builtin_add_overflow(total, size, &total)) total = -1;
    }
    out->shape[s->dimension] = total;
    return HR_OK;
}

/* Copies between the whole and those of `parts` that are present. */
static void interleave(const hr_op *op, const hr_tensor *whole, hr_variable *const *parts,
                       bool split)
{
    int axis = ((const joint *)op->state)->dimension;
    size_t size = hr_item_size(whole->dtype), start = 0,
           rows = (size_t)hr_sizes_product(whole, 0, axis);
    size_t width = (size_t)hr_sizes_product(whole, axis, whole->rank) * size;
    for (int i = 0; i < parts_of(op); i++) {
        size_t piece = (size_t)hr_sizes_product(hr_in(op, i), axis, whole->rank) * size;
        for (size_t row = 0; parts[i] && piece && row < rows; row++) {
            uint8_t *there = (uint8_t *)whole->data + row * width + start;
            uint8_t *here = (uint8_t *)parts[i]->tensor.data + row * piece;
            memcpy(split ? here : there, split ? there : here, piece);
        }
        start += piece;
    }
}

static hr_status concat(hr_op *op, hr_error *err)
{
    (void)err;
    interleave(op, &op->out[0]->tensor, op->in, false);
    return HR_OK;
}

static hr_status infer_concat_gradient(hr_op *op, hr_tensor *out, hr_error *err)
{
    if (op->out_count != parts_of(op)) return hr_fail(err, HR_EINVAL, "each X needs an X@GRAD");
    return hr_infer_gradient(op, out, infer_concat, err);
}

static hr_status concat_gradient(hr_op *op, hr_error *err)
{
    (void)err;
    interleave(op, hr_in(op, parts_of(op)), op->out, true);
    return HR_OK;
}

static hr_status join_rows(hr_variable *total, hr_variable *const *terms, int count, hr_error *err)
{
    hr_tensor values = terms[0]->tensor;
    for (int i = 1; i < count; i++) values.shape[0] += terms[i]->tensor.shape[0];
    hr_status status = hr_variable_shape_rows(total, &values, terms[0]->height, err);
    uint8_t *data = total->tensor.data, *rows = total->rows.data;
    for (int i = 0; !status && i < count; i++) {
        const hr_tensor *term = &terms[i]->tensor;
        data = mempcpy(data, term->data, hr_tensor_bytes(term));
        rows = mempcpy(rows, terms[i]->rows.data, (size_t)term->shape[0] * sizeof(int64_t));
    }
    return status;
}

hr_status hr_sum_variables(hr_variable *total, hr_variable *const *terms, int count, hr_error *err)
{
    hr_tensor like = hr_variable_dense_form(terms[0]);
    bool sparse = true;
    for (int i = 0; i < count; i++) {
        hr_tensor term = hr_variable_dense_form(terms[i]);
        if (!hr_same_shape(&term, &like))
            return hr_fail(err, HR_EINVAL, "the terms differ in shape");
        sparse &= terms[i]->sparse;
    }
    if (sparse) return join_rows(total, terms, count, err);
    int first = !terms[0]->sparse;
    hr_status status =
        first ? hr_variable_copy(total, terms[0], err) : hr_variable_zeros(total, &like, err);
    for (int i = first; !status && i < count; i++) hr_variable_add_to(terms[i], total->tensor.data);
    return status;
}

static hr_status infer_sum(hr_op *op, hr_tensor *out, hr_error *err)
{
    hr_status status = hr_infer_all_same(op, out, err);
    if (!hr_is_building(op)) out->dtype = 0;
    return status;
}

static hr_status sum(hr_op *op, hr_error *err)
{
    return hr_sum_variables(op->out[0], op->in, op->in_count, err);
}

static hr_status infer_sum_gradient(hr_op *op, hr_tensor *out, hr_error *err)
{
    (void)err;
    for (int i = 0; i < op->out_count; i++) out[i] = *hr_in(op, 0);
    return HR_OK;
}

static hr_status sum_gradient(hr_op *op, hr_error *err)
{
    (void)err;
    size_t size = hr_tensor_bytes(hr_in(op, 0));
    for (int i = 0; size && i < op->out_count; i++)
        if (op->out[i]) memcpy(hr_out_data(op, i), hr_in_data(op, 0), size);
    return HR_OK;
}

static const hr_option attrs[] = {
    HR_ATTR(joint, axis, INT, "The axis to join along", .def = "0"),
    {0},
};

const hr_op_def hr_op_concat = {
    .name = "concat",
    .help = "Joins tensors of one type",
    .inputs = "X*",
    .outputs = "Out",
    .attrs = attrs,
    .state_size = sizeof(joint),
    .infer = infer_concat,
    .kernels = {{.run = concat}},
};
const hr_op_def hr_op_concat_grad = {
    .name = "concat_grad",
    .inputs = "X* Out@GRAD",
    .outputs = "X@GRAD*",
    .attrs = attrs,
    .state_size = sizeof(joint),
    .infer = infer_concat_gradient,
    .kernels = {HR_FLOAT_KERNEL(concat_gradient)},
};
const hr_op_def hr_op_sum = {
    .name = "sum",
    .help = "Adds tensors of one shape; sparse rows alone give sparse rows",
    .inputs = "X*:rows",
    .outputs = "Out",
    .infer = infer_sum,
    .kernels = {HR_FLOAT_KERNEL(sum)},
};
const hr_op_def hr_op_sum_grad = {
    .name = "sum_grad",
    .inputs = "Out@GRAD",
    .outputs = "X@GRAD*",
    .infer = infer_sum_gradient,
    .kernels = {HR_FLOAT_KERNEL(sum_gradient)},
};
