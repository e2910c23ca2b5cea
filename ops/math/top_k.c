/* top_k with its gradient, and accuracy. */
#include "ops/common/common.h"

typedef struct top {
    int64_t k;
} top;

static int64_t last_size(const hr_tensor *tensor)
{
    return tensor->rank ? tensor->shape[tensor->rank - 1] : 0;
}

static hr_status infer(hr_op *op, hr_tensor *out, hr_error *err)
{
    int64_t k = op->in[1] ? -1 : ((const top *)op->state)->k, size = last_size(hr_in(op, 0));
    if (op->in[1] &&
        (hr_in(op, 1)->dtype != HR_INT64 || !hr_sizes_agree(hr_count(hr_in(op, 1)), 1)))
        return hr_bad_inputs(op, err, "K must be one integer");
    if (op->in[1] && !hr_is_building(op)) {
        k = HR_MAX(*(const int64_t *)hr_in_data(op, 1), 0);
        op->settled = false;
    }
    if (!k || !size || (size > 0 && k > size))
        return hr_bad_inputs(op, err, "k must be from 1 to the size of the last dimension");
    out[0] = *hr_in(op, 0);
    out[0].shape[out->rank - 1] = k;
    out[1] = out[0];
    out[1].dtype = HR_INT64;
    return HR_OK;
}

/* Of equal values the earlier wins. A NaN beats every number. */
static bool beats(const float *x, int64_t a, int64_t b)
{
    if (isnan(x[a]) || isnan(x[b])) return isnan(x[a]) && (!isnan(x[b]) || a < b);
    return x[a] > x[b] || (x[a] == x[b] && a < b);
}

/* The heap has its weakest on top. */
static void sift_down(const float *x, int64_t *heap, int64_t count, int64_t at)
{
    for (int64_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
        if (child + 1 < count && beats(x, heap[child], heap[child + 1])) child++;
        if (!beats(x, heap[at], heap[child])) return;
        int64_t moved = heap[at];
        heap[at] = heap[child];
        heap[child] = moved;
    }
}

static void select_best(const float *x, int64_t size, int64_t *best, int64_t k)
{
    for (int64_t i = 0; i < k; i++) best[i] = i;
    for (int64_t i = k / 2; i--;) sift_down(x, best, k, i);
    for (int64_t i = k; i < size; i++) {
        if (!beats(x, i, best[0])) continue;
        best[0] = i;
        sift_down(x, best, k, 0);
    }
    while (--k) {
        int64_t weakest = best[0];
        best[0] = best[k];
        best[k] = weakest;
        sift_down(x, best, k, 0);
    }
}

static hr_status top_k(hr_op *op, hr_error *err)
{
    (void)err;
    const float *x = hr_in_data(op, 0);
    float *values = hr_out_data(op, 0);
    int64_t *indices = hr_out_data(op, 1), size = last_size(hr_in(op, 0));
    int64_t k = last_size(&op->out[0]->tensor),
            rows = hr_sizes_product(hr_in(op, 0), 0, hr_in(op, 0)->rank - 1);
    for (; rows--; x += size, values += k, indices += k) {
        select_best(x, size, indices, k);
        for (int64_t i = 0; i < k; i++) values[i] = x[indices[i]];
    }
    return HR_OK;
}

/* The inputs are X, Indices and Out@GRAD. */
static hr_status infer_gradient(hr_op *op, hr_tensor *out, hr_error *err)
{
    hr_tensor chosen = *out = *hr_in(op, 0);
    if (!out->rank || hr_in(op, 1)->dtype != HR_INT64)
        return hr_bad_inputs(op, err, "the inputs are not those of top_k");
    chosen.shape[chosen.rank - 1] = last_size(hr_in(op, 1));
    hr_status status = hr_expect_shape(op, 1, &chosen, err);
    return status ? status : hr_expect_shape(op, 2, &chosen, err);
}

static hr_status gradient(hr_op *op, hr_error *err)
{
    const int64_t *indices = hr_in_data(op, 1);
    const float *above = hr_in_data(op, 2);
    float *dx = memset(hr_out_data(op, 0), 0, hr_tensor_bytes(hr_in(op, 0)));
    int64_t size = last_size(hr_in(op, 0)), k = last_size(hr_in(op, 1));
    for (int64_t i = 0, count = hr_count(hr_in(op, 1)); k && i < count; i++) {
        if (indices[i] < 0 || indices[i] >= size)
            return hr_fail(err, HR_EDATA, "index %" PRId64 " is out of range", indices[i]);
        dx[i / k * size + indices[i]] += above[i];
    }
    return HR_OK;
}

/* The inputs are Indices and Label. */
static hr_status infer_accuracy(hr_op *op, hr_tensor *out, hr_error *err)
{
    const hr_tensor *indices = hr_in(op, 0);
    if (indices->rank != 2 || indices->dtype != HR_INT64 || hr_in(op, 1)->dtype != HR_INT64)
        return hr_bad_inputs(op, err, "Indices must be a matrix of integers, and labels integers");
    out[0] = hr_vector(HR_FLOAT32, 1);
    out[1] = out[2] = hr_vector(HR_INT32, 1);
    return hr_expect_count(op, 1, indices->shape[0], err);
}

static hr_status accuracy(hr_op *op, hr_error *err)
{
    (void)err;
    const int64_t *indices = hr_in_data(op, 0), *labels = hr_in_data(op, 1);
    int64_t rows = hr_in(op, 0)->shape[0], k = hr_in(op, 0)->shape[1], correct = 0;
    for (int64_t row = 0; row < rows; row++) {
        bool found = false;
        for (int64_t i = 0; i < k; i++) found |= indices[row * k + i] == labels[row];
        correct += found;
    }
    *(float *)hr_out_data(op, 0) = rows ? (float)((double)correct / (double)rows) : 0;
    *(int32_t *)hr_out_data(op, 1) = (int32_t)correct;
    *(int32_t *)hr_out_data(op, 2) = (int32_t)rows;
    return HR_OK;
}

static const hr_option attrs[] = {
    HR_ATTR(top, k, INT, "How many, unless the input K says", .def = "1", .min = 1,
            .max = INT32_MAX),
    {0},
};

const hr_op_def hr_op_top_k = {
    .name = "top_k",
    .help = "The largest values along the last dimension, and their places",
    .inputs = "X K?:index",
    .outputs = "Out Indices",
    .attrs = attrs,
    .state_size = sizeof(top),
    .infer = infer,
    .kernels = {HR_FLOAT_KERNEL(top_k)},
};
const hr_op_def hr_op_top_k_grad = {
    .name = "top_k_grad",
    .inputs = "X Indices:index Out@GRAD",
    .outputs = "X@GRAD",
    .infer = infer_gradient,
    .kernels = {HR_FLOAT_KERNEL(gradient)},
};
const hr_op_def hr_op_accuracy = {
    .name = "accuracy",
    .help = "The share of rows whose label is among the Indices of top_k",
    .inputs = "Indices:index Label:index Out?:any",
    .outputs = "Accuracy Correct Total",
    .flags = HR_OP_CONSTANT,
    .infer = infer_accuracy,
    .kernels = {HR_FLOAT_KERNEL(accuracy)},
};
