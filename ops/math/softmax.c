#include "ops/math/softmax.h"

#include "ops/math/device.h"

/* Smaller exponentials count as 0: they would become subnormal numbers, which are slow. */
#define SMALLEST_EXPONENT (-64.0f)

double hr_softmax_line(const float *in, float *out, int64_t size, int64_t step)
{
    float largest = -INFINITY;
    for (int64_t i = 0; i < size * step; i += step) largest = in[i] > largest ? in[i] : largest;
    double total = 0;
    for (int64_t i = 0; i < size * step; i += step) {
        float exponent = in[i] - largest;
        total += out[i] = exponent < SMALLEST_EXPONENT ? 0 : expf(exponent);
    }
    float factor = (float)(1 / total);
    for (int64_t i = 0; i < size * step; i += step) out[i] *= factor;
    return (double)largest + logf((float)total);
}

static hr_status infer(hr_op *op, hr_tensor *out, hr_error *err)
{
    hr_softmax *s = op->state;
    int axis = 0;
    hr_status status = hr_infer_all_same(op, out, err);
    if (!status) status = hr_find_axis(s->axis, out->rank, &axis, err);
    if (status) return status;
    s->size = out->shape[axis];
    s->inner = hr_sizes_product(out, axis + 1, out->rank);
    s->outer = s->size && s->inner ? hr_sizes_product(out, 0, axis) : 0;
    return HR_OK;
}

static hr_status softmax(hr_op *op, hr_error *err)
{
    (void)err;
    const hr_softmax *s = op->state;
    const float *in = hr_in_data(op, 0);
    float *out = hr_out_data(op, 0);
    for (int64_t o = 0; o < s->outer; o++, in += s->size * s->inner, out += s->size * s->inner)
        for (int64_t i = 0; i < s->inner; i++) hr_softmax_line(in + i, out + i, s->size, s->inner);
    return HR_OK;
}

static hr_status gradient(hr_op *op, hr_error *err)
{
    (void)err;
    const hr_softmax *s = op->state;
    const float *y = hr_in_data(op, 0), *above = hr_in_data(op, 1);
    float *dx = hr_out_data(op, 0);
    for (int64_t line = 0; line < s->outer * s->inner; line++) {
        int64_t first = line / s->inner * s->size * s->inner + line % s->inner;
        int64_t end = first + s->size * s->inner;
        double dot = 0;
        for (int64_t i = first; i < end; i += s->inner) dot += y[i] * above[i];
        for (int64_t i = first; i < end; i += s->inner) dx[i] = y[i] * (above[i] - (float)dot);
    }
    return HR_OK;
}

static const hr_option attrs[] = {
    HR_ATTR(hr_softmax, axis, INT, "The axis of the classes", .def = "-1"),
    {0},
};

const hr_op_def hr_op_softmax = {
    .name = "softmax",
    .help = "Scores to probabilities",
    .inputs = "X",
    .outputs = "Out=X",
    .attrs = attrs,
    .state_size = sizeof(hr_softmax),
    .infer = infer,
    .kernels = {HR_FLOAT_KERNEL(softmax), HR_DEVICE_KERNEL(hr_softmax_on_device)},
};
const hr_op_def hr_op_softmax_grad = {
    .name = "softmax_grad",
    .inputs = "Out Out@GRAD",
    .outputs = "X@GRAD",
    .attrs = attrs,
    .state_size = sizeof(hr_softmax),
    .infer = infer,
    .kernels = {HR_FLOAT_KERNEL(gradient)},
};
