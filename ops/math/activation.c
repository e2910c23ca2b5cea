/* Functions of one element, with their gradients. */
#include "ops/common/common.h"
#include "ops/math/device.h"

typedef struct linear {
    double scale, bias, step;
    bool bias_after_scale;
} linear;

typedef struct ramp {
    double slope, offset;
} ramp;

/* Keeps NaN. */
static inline float clamp(float x, float most)
{
    x = x < 0 ? 0 : x;
    return x > most ? most : x;
}

/* `expression` is of `x`, an element of the first input. */
#define DEFINE_KERNEL(name, expression)             \
    static hr_status name(hr_op *op, hr_error *err) \
    {                                               \
        (void)err;                                  \
        const float *in = hr_in_data(op, 0);        \
        float *out = hr_out_data(op, 0);            \
        HR_EACH(i, hr_count(hr_in(op, 0)))          \
        {                                           \
            float x = in[i];                        \
            out[i] = (expression);                  \
        }                                           \
        return HR_OK;                               \
    }

/* `expression` is also of `gradient`, an element of the second. */
#define DEFINE_GRADIENT(name, expression)                                \
    static hr_status name(hr_op *op, hr_error *err)                      \
    {                                                                    \
        (void)err;                                                       \
        const float *in = hr_in_data(op, 0), *above = hr_in_data(op, 1); \
        float *out = hr_out_data(op, 0);                                 \
        HR_EACH(i, hr_count(hr_in(op, 0)))                               \
        {                                                                \
            float x = in[i], gradient = above[i];                        \
            out[i] = (expression);                                       \
        }                                                                \
        return HR_OK;                                                    \
    }

DEFINE_KERNEL(relu, x < 0 ? 0 : x)
DEFINE_KERNEL(relu6, clamp(x, 6))
DEFINE_KERNEL(hard_swish, clamp(x + 3, 6) * x / 6)
DEFINE_KERNEL(hyperbolic_tangent, tanhf(x))
DEFINE_KERNEL(sigmoid, 1 / (1 + expf(-x)))
DEFINE_KERNEL(square, (x * x))
DEFINE_GRADIENT(relu_gradient, x > 0 ? gradient : 0)
DEFINE_GRADIENT(relu6_gradient, x > 0 && x < 6 ? gradient : 0)
DEFINE_GRADIENT(hard_swish_gradient, x <= -3 ? 0 : x < 3 ? (x / 3 + 0.5f) * gradient : gradient)
DEFINE_GRADIENT(tanh_gradient, (1 - x * x) * gradient)
DEFINE_GRADIENT(sigmoid_gradient, (1 - x) * x * gradient)
DEFINE_GRADIENT(square_gradient, 2 * x * gradient)

static hr_status hard_sigmoid(hr_op *op, hr_error *err)
{
    (void)err;
    const ramp *state = op->state;
    const float *in = hr_in_data(op, 0), slope = (float)state->slope, offset = (float)state->offset;
    float *out = hr_out_data(op, 0);
    HR_EACH(i, hr_count(hr_in(op, 0))) out[i] = clamp(in[i] * slope + offset, 1);
    return HR_OK;
}

DEFINE_GRADIENT(hard_sigmoid_gradient,
                x > 0 && x < 1 ? (float)((const ramp *)op->state)->slope * gradient : 0)

static hr_status apply_linear(hr_op *op, float scale, float bias)
{
    const float *in = hr_in_data(op, 0);
    float *out = hr_out_data(op, 0);
    HR_EACH(i, hr_count(hr_in(op, 0))) out[i] = in[i] * scale + bias;
    return HR_OK;
}

static hr_status scale(hr_op *op, hr_error *err)
{
    (void)err;
    const linear *state = op->state;
    double bias = state->bias_after_scale ? state->bias : state->bias * state->scale;
    return apply_linear(op, (float)state->scale, (float)bias);
}

static hr_status scale_gradient(hr_op *op, hr_error *err)
{
    (void)err;
    return apply_linear(op, (float)((const linear *)op->state)->scale, 0);
}

static hr_status increment_floats(hr_op *op, hr_error *err)
{
    (void)err;
    return apply_linear(op, 1, (float)((const linear *)op->state)->step);
}

static hr_status increment_integers(hr_op *op, hr_error *err)
{
    double step = ((const linear *)op->state)->step;
    if (step != (double)(int64_t)step) return hr_fail(err, HR_EINVAL, "integers need a whole step");
    const uint64_t *in = hr_in_data(op, 0);
    uint64_t *out = hr_out_data(op, 0), whole = (uint64_t)(int64_t)step;
    HR_EACH(i, hr_count(hr_in(op, 0))) out[i] = in[i] + whole;
    return HR_OK;
}

static const hr_option scale_attrs[] = {
    HR_ATTR(linear, scale, FLOAT, "The factor", .def = "1"),
    HR_ATTR(linear, bias, FLOAT, "What is added", .def = "0"),
    HR_ATTR(linear, bias_after_scale, BOOL, "Multiply first, then add", .def = "true"),
    {0},
};

static const hr_option ramp_attrs[] = {
    HR_ATTR(ramp, slope, FLOAT, "The factor", .def = "0.2"),
    HR_ATTR(ramp, offset, FLOAT, "What is added", .def = "0.5"),
    {0},
};

static const hr_option increment_attrs[] = {
    HR_ATTR(linear, step, FLOAT, "What is added", .def = "1", .min = -1e18, .max = 1e18),
    {0},
};

#define ANY_LAYOUT(function)                     \
    {                                            \
        function, HR_FLOAT32, .any_layout = true \
    }
#define FORWARD .inputs = "X", .outputs = "Out=X", .infer = hr_infer_same
#define GRADIENT(slots, kernel)                                         \
    .inputs = (slots), .outputs = "X@GRAD", .infer = hr_infer_all_same, \
    .kernels = {HR_FLOAT_KERNEL(kernel)}

const hr_op_def hr_op_relu = {
    "relu", "max(X, 0)", FORWARD,
    .kernels = {ANY_LAYOUT(relu),
                {hr_relu_on_device, HR_FLOAT32, .on_device = true, .any_layout = true}}};
const hr_op_def hr_op_tanh = {"tanh", "The hyperbolic tangent", FORWARD,
                              .kernels = {ANY_LAYOUT(hyperbolic_tangent)}};
const hr_op_def hr_op_sigmoid = {"sigmoid", "1 / (1 + exp(-X))", FORWARD,
                                 .kernels = {ANY_LAYOUT(sigmoid)}};
const hr_op_def hr_op_square = {"square", "X * X", FORWARD, .kernels = {ANY_LAYOUT(square)}};
const hr_op_def hr_op_relu_grad = {"relu_grad", GRADIENT("Out Out@GRAD", relu_gradient)};
const hr_op_def hr_op_tanh_grad = {"tanh_grad", GRADIENT("Out Out@GRAD", tanh_gradient)};
const hr_op_def hr_op_sigmoid_grad = {"sigmoid_grad", GRADIENT("Out Out@GRAD", sigmoid_gradient)};
const hr_op_def hr_op_square_grad = {"square_grad", GRADIENT("X Out@GRAD", square_gradient)};

const hr_op_def hr_op_relu6 = {"relu6", "X, limited to the range from 0 to 6", FORWARD,
                               .kernels = {ANY_LAYOUT(relu6)}, HR_ASSUMES({"threshold", "6"})};
const hr_op_def hr_op_hard_swish = {
    "hard_swish", "X * relu6(X + 3) / 6", FORWARD, .kernels = {ANY_LAYOUT(hard_swish)},
    HR_ASSUMES({"threshold", "6"}, {"scale", "6"}, {"offset", "3"})};
const hr_op_def hr_op_relu6_grad = {"relu6_grad", GRADIENT("Out Out@GRAD", relu6_gradient)};
const hr_op_def hr_op_hard_swish_grad = {"hard_swish_grad",
                                         GRADIENT("X Out@GRAD", hard_swish_gradient)};

const hr_op_def hr_op_hard_sigmoid = {
    .name = "hard_sigmoid",
    .help = "X * slope + offset, limited to the range from 0 to 1",
    FORWARD,
    .attrs = ramp_attrs,
    .state_size = sizeof(ramp),
    .kernels = {ANY_LAYOUT(hard_sigmoid)},
};
const hr_op_def hr_op_hard_sigmoid_grad = {
    .name = "hard_sigmoid_grad",
    GRADIENT("Out Out@GRAD", hard_sigmoid_gradient),
    .attrs = ramp_attrs,
    .state_size = sizeof(ramp),
};

const hr_op_def hr_op_scale = {
    .name = "scale",
    .help = "X * scale + bias",
    FORWARD,
    .attrs = scale_attrs,
    .state_size = sizeof(linear),
    .kernels = {ANY_LAYOUT(scale)},
};
const hr_op_def hr_op_scale_grad = {
    .name = "scale_grad",
    GRADIENT("Out@GRAD", scale_gradient),
    .attrs = scale_attrs,
    .state_size = sizeof(linear),
};
const hr_op_def hr_op_increment = {
    .name = "increment",
    .help = "Adds a step to a counter, in place unless Out is named",
    .inputs = "X",
    .outputs = "Out==X",
    .attrs = increment_attrs,
    .state_size = sizeof(linear),
    .infer = hr_infer_same,
    .kernels = {HR_FLOAT_KERNEL(increment_floats), {increment_integers, .dtype = HR_INT64}},
};
const hr_op_def hr_op_increment_grad = {"increment_grad", GRADIENT("Out@GRAD", hr_copy_elements)};
