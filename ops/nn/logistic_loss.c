/* sigmoid_cross_entropy_with_logits, with its gradient. */
#include "ops/common/common.h"

typedef struct logistic {
    bool normalize;
    int64_t ignore_index;
} logistic;

static hr_status infer(hr_op *op, hr_tensor *out, hr_error *err)
{
    *out = *hr_in(op, 0);
    return hr_expect_count(op, 1, hr_count(out), err);
}

static hr_status infer_gradient(hr_op *op, hr_tensor *out, hr_error *err)
{
    return hr_infer_gradient(op, out, infer, err);
}

static float weight_of_each(const hr_op *op)
{
    const logistic *s = op->state;
    if (!s->normalize) return 1;
    const float *labels = hr_in_data(op, 1);
    int64_t counted = 0;
    HR_EACH(i, hr_count(hr_in(op, 1))) counted += labels[i] != (float)s->ignore_index;
    return 1 / (float)HR_MAX(counted, 1);
}

static hr_status loss(hr_op *op, hr_error *err)
{
    (void)err;
    const float *x = hr_in_data(op, 0), *labels = hr_in_data(op, 1);
    float *out = hr_out_data(op, 0), weight = weight_of_each(op);
    float ignored = (float)((const logistic *)op->state)->ignore_index;
    for (int64_t i = 0, count = hr_count(hr_in(op, 0)); i < count; i++) {
        float value = fmaxf(x[i], 0) - x[i] * labels[i] + log1pf(expf(-fabsf(x[i])));
        out[i] = labels[i] == ignored ? 0 : weight * value;
    }
    return HR_OK;
}

static hr_status gradient(hr_op *op, hr_error *err)
{
    (void)err;
    const float *x = hr_in_data(op, 0), *labels = hr_in_data(op, 1), *above = hr_in_data(op, 2);
    float *dx = hr_out_data(op, 0), weight = weight_of_each(op);
    float ignored = (float)((const logistic *)op->state)->ignore_index;
    for (int64_t i = 0, count = hr_count(hr_in(op, 0)); i < count; i++)
        dx[i] = labels[i] == ignored ? 0 : weight * above[i] * (1 / (1 + expf(-x[i])) - labels[i]);
    return HR_OK;
}

static const hr_option attrs[] = {
    HR_ATTR(logistic, normalize, BOOL, "Divide by the number of labels that are not ignored"),
    HR_ATTR(logistic, ignore_index, INT, "A label that has no loss", .def = "-100"),
    {0},
};

const hr_op_def hr_op_sigmoid_cross_entropy_with_logits = {
    .name = "sigmoid_cross_entropy_with_logits",
    .help = "The logistic loss of each score, for labels from 0 to 1",
    .inputs = "X Label",
    .outputs = "Out",
    .attrs = attrs,
    .state_size = sizeof(logistic),
    .infer = infer,
    .kernels = {HR_FLOAT_KERNEL(loss)},
};
const hr_op_def hr_op_sigmoid_cross_entropy_with_logits_grad = {
    .name = "sigmoid_cross_entropy_with_logits_grad",
    .inputs = "X Label Out@GRAD",
    .outputs = "X@GRAD",
    .attrs = attrs,
    .state_size = sizeof(logistic),
    .infer = infer_gradient,
    .kernels = {HR_FLOAT_KERNEL(gradient)},
};
