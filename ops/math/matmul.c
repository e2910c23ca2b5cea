/* Matrix products, with their gradients. */
#include "ops/math/matmul.h"

#include "ops/math/device.h"

static hr_status mismatch(const hr_op *op, hr_error *err)
{
    return hr_bad_inputs(op, err, "the shapes do not multiply");
}

static hr_status infer_mul(hr_op *op, hr_tensor *out, hr_error *err)
{
    hr_matmul *s = op->state;
    const hr_tensor *x = hr_in(op, 0), *y = hr_in(op, 1);
    int x_split = (int)s->x_num_col_dims, y_split = (int)s->y_num_col_dims;
    if (x_split > x->rank || y_split >= y->rank || x_split + y->rank - y_split > HR_MAX_RANK)
        return mismatch(op, err);
    s->m = hr_sizes_product(x, 0, x_split);
    s->k = hr_sizes_product(x, x_split, x->rank);
    s->n = hr_sizes_product(y, y_split, y->rank);
    s->batches = 1;
    s->factor = 1;
    if (!hr_sizes_agree(s->k, hr_sizes_product(y, 0, y_split))) return mismatch(op, err);
    *out = *x;
    out->rank = x_split;
    for (int d = y_split; d < y->rank; d++) out->shape[out->rank++] = y->shape[d];
    return HR_OK;
}

/* The dimensions before the last two, as a tensor. */
static hr_tensor batch_of(const hr_tensor *operand)
{
    hr_tensor batch = *operand;
    batch.rank = HR_MAX(batch.rank - 2, 0);
    return batch;
}

/* A vector is a row on the left and a column on the right, and leaves no dimension behind. */
static hr_status infer_matmul(hr_op *op, hr_tensor *out, hr_error *err)
{
    hr_matmul *s = op->state;
    const hr_tensor *x = hr_in(op, 0), *y = hr_in(op, 1);
    if (!x->rank || !y->rank) return mismatch(op, err);
    s->flip_x = s->transpose_X && x->rank > 1;
    s->flip_y = s->transpose_Y && y->rank > 1;
    s->factor = (float)s->alpha;
    s->m = x->rank > 1 ? x->shape[x->rank - 2 + s->flip_x] : 1;
    s->k = x->shape[x->rank - 1 - s->flip_x];
    s->n = y->rank > 1 ? y->shape[y->rank - 1 - s->flip_y] : 1;
    hr_tensor x_batch = batch_of(x), y_batch = batch_of(y);
    if (!hr_sizes_agree(s->k, y->shape[HR_MAX(y->rank - 2, 0) + s->flip_y]) ||
        (x_batch.rank && y_batch.rank && !hr_same_shape(&x_batch, &y_batch)))
        return mismatch(op, err);
    *out = x_batch.rank || !y_batch.rank ? x_batch : y_batch;
    s->batches = hr_count(out);
    s->x_step = x_batch.rank ? s->m * s->k : 0;
    s->y_step = y_batch.rank ? s->k * s->n : 0;
    if (x->rank > 1) out->shape[out->rank++] = s->m;
    if (y->rank > 1 || !out->rank) out->shape[out->rank++] = s->n;
    return HR_OK;
}

static hr_status multiply(hr_op *op, hr_error *err)
{
    const hr_matmul *s = op->state;
    const float *x = hr_in_data(op, 0), *y = hr_in_data(op, 1);
    float *out = hr_out_data(op, 0);
    hr_status status = HR_OK;
    for (int64_t b = 0; !status && b < s->batches && s->m && s->n; b++)
        status =
            hr_multiply(op,
                        (hr_product){s->flip_x, s->flip_y, s->m, s->n, s->k, s->factor, 0,
                                     x + b * s->x_step, y + b * s->y_step, out + b * s->m * s->n},
                        err);
    return status;
}

static hr_product transposed(hr_product p)
{
    return (hr_product){!p.transpose_b, !p.transpose_a, p.n, p.m, p.k,
                        p.alpha,        p.beta,         p.b, p.a, p.c};
}

/* An operand that all batches share gets the sum of their gradients. */
static hr_status gradient_of_batch(hr_op *op, int64_t b, hr_error *err)
{
    const hr_matmul *s = op->state;
    const float *x = (const float *)hr_in_data(op, 0) + b * s->x_step;
    const float *y = (const float *)hr_in_data(op, 1) + b * s->y_step;
    const float *above = (const float *)hr_in_data(op, 2) + b * s->m * s->n;
    float *dx = hr_data_or_null(op->out[0]), *dy = hr_data_or_null(op->out[1]);
    hr_status status = HR_OK;
    if (dx) {
        hr_product p = {false,     !s->flip_y,      s->m,  s->k, s->n,
                        s->factor, b && !s->x_step, above, y,    dx + b * s->x_step};
        status = hr_multiply(op, s->flip_x ? transposed(p) : p, err);
    }
    if (dy && !status) {
        hr_product p = {!s->flip_x, false,           s->k, s->n,  s->m,
                        s->factor,  b && !s->y_step, x,    above, dy + b * s->y_step};
        status = hr_multiply(op, s->flip_y ? transposed(p) : p, err);
    }
    return status;
}

static hr_status gradient(hr_op *op, hr_error *err)
{
    const hr_matmul *s = op->state;
    /* On a device there is one batch, and a product over nothing gives the zeros. */
    bool empty = !op->kernel->on_device && (!s->batches || !s->m || !s->n || !s->k);
    for (int i = 0; empty && i < 2; i++)
        if (op->out[i]) memset(hr_out_data(op, i), 0, hr_tensor_bytes(&op->out[i]->tensor));
    hr_status status = HR_OK;
    for (int64_t b = 0; !status && !empty && b < s->batches; b++)
        status = gradient_of_batch(op, b, err);
    return status;
}

static hr_status infer_mul_gradient(hr_op *op, hr_tensor *out, hr_error *err)
{
    return hr_infer_gradient(op, out, infer_mul, err);
}

static hr_status infer_matmul_gradient(hr_op *op, hr_tensor *out, hr_error *err)
{
    return hr_infer_gradient(op, out, infer_matmul, err);
}

static const hr_option mul_attrs[] = {
    HR_ATTR(hr_matmul, x_num_col_dims, INT, "The dimensions of X that make its rows", .def = "1",
            .min = 1, .max = HR_MAX_RANK),
    HR_ATTR(hr_matmul, y_num_col_dims, INT, "The dimensions of Y that make its rows", .def = "1",
            .min = 1, .max = HR_MAX_RANK),
    {0},
};

static const hr_option matmul_attrs[] = {
    HR_ATTR(hr_matmul, transpose_X, BOOL, "Swap the last two dimensions of X"),
    HR_ATTR(hr_matmul, transpose_Y, BOOL, "Swap the last two dimensions of Y"),
    HR_ATTR(hr_matmul, alpha, FLOAT, "A factor for the result", .def = "1"),
    {0},
};

static const hr_option matmul_v2_attrs[] = {
    {"trans_x", "Swap the last two dimensions of X", HR_OPT_BOOL,
     .offset = offsetof(hr_matmul, transpose_X)},
    {"trans_y", "Swap the last two dimensions of Y", HR_OPT_BOOL,
     .offset = offsetof(hr_matmul, transpose_Y)},
    HR_ATTR(hr_matmul, alpha, FLOAT, "A factor for the result", .def = "1"),
    {0},
};

#define FORWARD(table, rule)                                                                      \
    .inputs = "X Y", .outputs = "Out", .attrs = (table), .state_size = sizeof(hr_matmul),         \
    .infer = (rule),                                                                              \
    HR_ASSUMES({"head_number", "1"}, HR_ONLY_WITH_ONEDNN, {"Scale_out", "1"}, {"scale_out", "1"}, \
               {"fuse_activation", ""}, {"fused_transpose_X", ""}, {"fused_transpose_Y", ""},     \
               {"fused_transpose_Out", ""})
#define GRADIENT(table, rule)                                                 \
    .inputs = "X Y Out@GRAD", .outputs = "X@GRAD? Y@GRAD?", .attrs = (table), \
    .state_size = sizeof(hr_matmul), .infer = (rule)

const hr_op_def hr_op_mul = {
    .name = "mul",
    .help = "The product of X and Y, each flattened to a matrix",
    FORWARD(mul_attrs, infer_mul),
    .kernels = {HR_FLOAT_KERNEL(multiply), HR_DEVICE_KERNEL(multiply)},
};
const hr_op_def hr_op_mul_grad = {
    .name = "mul_grad",
    GRADIENT(mul_attrs, infer_mul_gradient),
    .kernels = {HR_FLOAT_KERNEL(gradient), HR_DEVICE_KERNEL(gradient)},
};
const hr_op_def hr_op_matmul = {
    .name = "matmul",
    .help =
        "Matrix products over the last two dimensions; those before agree, or one operand has none",
    FORWARD(matmul_attrs, infer_matmul),
    .kernels = {HR_FLOAT_KERNEL(multiply)},
};
const hr_op_def hr_op_matmul_grad = {
    .name = "matmul_grad",
    GRADIENT(matmul_attrs, infer_matmul_gradient),
    .kernels = {HR_FLOAT_KERNEL(gradient)},
};
const hr_op_def hr_op_matmul_v2 = {
    .name = "matmul_v2",
    .help = "matmul, as Paddle 2 spells it",
    FORWARD(matmul_v2_attrs, infer_matmul),
    .kernels = {HR_FLOAT_KERNEL(multiply)},
};
const hr_op_def hr_op_matmul_v2_grad = {
    .name = "matmul_v2_grad",
    GRADIENT(matmul_v2_attrs, infer_matmul_gradient),
    .kernels = {HR_FLOAT_KERNEL(gradient)},
};
