/* Losses over classes in the last dimension, with their gradients. The first input holds scores or
 * probabilities, and the second labels. */
#include "ops/math/softmax.h"

/* Fluid's stand-in for the logarithm of 0. */
#define HUGE_LOSS 1e20f

typedef struct loss {
    bool soft_label;
    int64_t ignore_index, axis;
    int64_t rows, classes;
} loss;

static hr_status infer_loss(hr_op *op, hr_tensor *out, hr_error *err)
{
    loss *s = op->state;
    const hr_tensor *x = hr_in(op, 0);
    if (!x->rank || !x->shape[x->rank - 1]) return hr_bad_inputs(op, err, "there are no classes");
    if (hr_in(op, 1)->dtype != (s->soft_label ? HR_FLOAT32 : HR_INT64))
        return hr_bad_inputs(op, err, "labels must be integers, or floats with soft_label");
    s->rows = hr_sizes_product(x, 0, x->rank - 1);
    s->classes = x->shape[x->rank - 1];
    *out = *x;
    out->shape[x->rank - 1] = 1;
    return s->soft_label ? hr_expect_shape(op, 1, x, err) : hr_expect_count(op, 1, s->rows, err);
}

static hr_status check_labels(const hr_op *op, hr_error *err)
{
    const loss *s = op->state;
    const int64_t *labels = hr_in_data(op, 1);
    for (int64_t row = 0; !s->soft_label && row < s->rows; row++)
        if ((labels[row] < 0 || labels[row] >= s->classes) && labels[row] != s->ignore_index)
            return hr_fail(err, HR_EDATA,
                           "label %" PRId64 " of row %" PRId64 " is not from 0 to %" PRId64,
                           labels[row], row, s->classes - 1);
    return HR_OK;
}

/* -1 if the row is ignored. */
static int64_t label_of(const hr_op *op, int64_t row)
{
    int64_t label = ((const int64_t *)hr_in_data(op, 1))[row];
    return label == ((const loss *)op->state)->ignore_index ? -1 : label;
}

static float surprise(float probability)
{
    return probability == 0 ? HUGE_LOSS : -logf(probability);
}

static hr_status cross_entropy(hr_op *op, hr_error *err)
{
    const loss *s = op->state;
    const float *x = hr_in_data(op, 0), *soft = hr_in_data(op, 1);
    float *y = hr_out_data(op, 0), *matches = op->out_count > 1 ? hr_out_data(op, 2) : NULL;
    hr_status status = check_labels(op, err);
    for (int64_t row = 0; !status && row < s->rows; row++, x += s->classes) {
        int64_t label = s->soft_label ? -1 : label_of(op, row);
        y[row] = label < 0 ? 0 : surprise(x[label]);
        if (matches) matches[row] = label < 0 ? 1 : x[label];
        for (int64_t c = 0; s->soft_label && c < s->classes; c++)
            y[row] += soft[row * s->classes + c] * surprise(x[c]);
    }
    return status;
}

static hr_status cross_entropy_gradient(hr_op *op, hr_error *err)
{
    const loss *s = op->state;
    const float *x = hr_in_data(op, 0), *soft = hr_in_data(op, 1), *above = hr_in_data(op, 2);
    float *dx = hr_out_data(op, 0);
    hr_status status = check_labels(op, err);
    for (int64_t row = 0, at = 0; !status && row < s->rows; row++)
        for (int64_t c = 0; c < s->classes; c++, at++) {
            float weight = s->soft_label ? soft[at] : (float)(c == label_of(op, row));
            dx[at] = weight == 0 ? 0 : -above[row] * weight / fmaxf(x[at], 1 / HUGE_LOSS);
        }
    return status;
}

static hr_status infer_loss_gradient(hr_op *op, hr_tensor *out, hr_error *err)
{
    return hr_infer_gradient(op, out, infer_loss, err);
}

/* XShape has the shape of X and then 0. */
static hr_status infer_loss2(hr_op *op, hr_tensor *out, hr_error *err)
{
    hr_status status = infer_loss(op, out, err);
    if (status) return status;
    out[1] = *hr_in(op, 0);
    out[2] = out[0];
    if (out[1].rank == HR_MAX_RANK) return hr_bad_inputs(op, err, "X has too many dimensions");
    out[1].shape[out[1].rank++] = 0;
    return HR_OK;
}

/* The inputs are XShape, Label, MatchX and Y@GRAD. */
static hr_status infer_loss2_gradient(hr_op *op, hr_tensor *out, hr_error *err)
{
    loss *s = op->state;
    *out = *hr_in(op, 0);
    if (--out->rank < 1 || hr_in(op, 1)->dtype != HR_INT64)
        return hr_bad_inputs(op, err, "XShape or Label is not from cross_entropy2");
    s->rows = hr_sizes_product(out, 0, out->rank - 1);
    s->classes = out->shape[out->rank - 1];
    hr_status status = HR_OK;
    for (int i = 1; !status && i < op->in_count; i++) status = hr_expect_count(op, i, s->rows, err);
    return status;
}

static hr_status cross_entropy2_gradient(hr_op *op, hr_error *err)
{
    const loss *s = op->state;
    const float *matches = hr_in_data(op, 2), *above = hr_in_data(op, 3);
    float *dx = memset(hr_out_data(op, 0), 0, hr_tensor_bytes(&op->out[0]->tensor));
    hr_status status = check_labels(op, err);
    for (int64_t row = 0; !status && row < s->rows; row++)
        if (label_of(op, row) >= 0)
            dx[row * s->classes + label_of(op, row)] =
                -above[row] / fmaxf(matches[row], 1 / HUGE_LOSS);
    return status;
}

static hr_status infer_with_softmax(hr_op *op, hr_tensor *out, hr_error *err)
{
    int64_t axis = ((const loss *)op->state)->axis;
    out[1] = *hr_in(op, 0);
    if (axis != -1 && axis != out[1].rank - 1)
        return hr_bad_inputs(op, err, "the classes must be in the last dimension");
    return infer_loss(op, out, err);
}

static hr_status with_softmax(hr_op *op, hr_error *err)
{
    const loss *s = op->state;
    const float *x = hr_in_data(op, 0), *soft = hr_in_data(op, 1);
    float *y = hr_out_data(op, 0), *probabilities = hr_out_data(op, 1);
    hr_status status = check_labels(op, err);
    for (int64_t row = 0; !status && row < s->rows; row++, x += s->classes) {
        double log_total = hr_softmax_line(x, probabilities + row * s->classes, s->classes, 1);
        int64_t label = s->soft_label ? -1 : label_of(op, row);
        y[row] = label < 0 ? 0 : (float)(log_total - x[label]);
        for (int64_t c = 0; s->soft_label && c < s->classes; c++)
            y[row] += soft[row * s->classes + c] * (float)(log_total - x[c]);
    }
    return status;
}

static hr_status with_softmax_gradient(hr_op *op, hr_error *err)
{
    const loss *s = op->state;
    const float *p = hr_in_data(op, 0), *soft = hr_in_data(op, 1), *above = hr_in_data(op, 2);
    float *dx = hr_out_data(op, 0);
    hr_status status = check_labels(op, err);
    for (int64_t row = 0; !status && row < s->rows; row++, p += s->classes, dx += s->classes) {
        int64_t label = s->soft_label ? -1 : label_of(op, row);
        float mass = label >= 0, gradient = above[row];
        for (int64_t c = 0; s->soft_label && c < s->classes; c++)
            mass += soft[row * s->classes + c];
        HR_EACH(c, s->classes) dx[c] = gradient * mass * p[c];
        if (label >= 0) dx[label] -= gradient;
        for (int64_t c = 0; s->soft_label && c < s->classes; c++)
            dx[c] -= gradient * soft[row * s->classes + c];
    }
    return status;
}

#define IGNORE_INDEX \
    HR_ATTR(loss, ignore_index, INT, "A label whose rows have no loss", .def = "-100")
#define SOFT_LABEL HR_ATTR(loss, soft_label, BOOL, "Labels are probabilities, not class numbers")

static const hr_option attrs[] = {SOFT_LABEL, IGNORE_INDEX, {0}};
static const hr_option hard_attrs[] = {IGNORE_INDEX, {0}};
static const hr_option softmax_attrs[] = {
    SOFT_LABEL,
    IGNORE_INDEX,
    HR_ATTR(loss, axis, INT, "The axis of the classes, which must be the last", .def = "-1"),
    {0},
};

#define LOSS(table, rule, kernel)                                  \
    .attrs = (table), .state_size = sizeof(loss), .infer = (rule), \
    .kernels = {HR_FLOAT_KERNEL(kernel)}

const hr_op_def hr_op_cross_entropy = {
    .name = "cross_entropy",
    .help = "The loss of each row of probabilities",
    .inputs = "X Label:index",
    .outputs = "Y",
    LOSS(attrs, infer_loss, cross_entropy),
};
const hr_op_def hr_op_cross_entropy_grad = {
    .name = "cross_entropy_grad",
    .inputs = "X Label:index Y@GRAD",
    .outputs = "X@GRAD",
    LOSS(attrs, infer_loss_gradient, cross_entropy_gradient),
};
const hr_op_def hr_op_cross_entropy2 = {
    .name = "cross_entropy2",
    .help = "cross_entropy for class numbers, as Fluid 1.5 spells it",
    .inputs = "X Label:index",
    .outputs = "Y XShape MatchX",
    LOSS(hard_attrs, infer_loss2, cross_entropy),
};
const hr_op_def hr_op_cross_entropy2_grad = {
    .name = "cross_entropy2_grad",
    .inputs = "XShape Label:index MatchX Y@GRAD",
    .outputs = "X@GRAD",
    LOSS(hard_attrs, infer_loss2_gradient, cross_entropy2_gradient),
};
const hr_op_def hr_op_softmax_with_cross_entropy = {
    .name = "softmax_with_cross_entropy",
    .help = "The loss of each row of scores, and their softmax",
    .inputs = "Logits Label:index",
    .outputs = "Loss Softmax",
    LOSS(softmax_attrs, infer_with_softmax, with_softmax),
    HR_ASSUMES({"use_softmax", "1"}),
};
const hr_op_def hr_op_softmax_with_cross_entropy_grad = {
    .name = "softmax_with_cross_entropy_grad",
    .inputs = "Softmax Label:index Loss@GRAD",
    .outputs = "Logits@GRAD",
    LOSS(softmax_attrs, infer_loss_gradient, with_softmax_gradient),
};
