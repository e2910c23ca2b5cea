/* elementwise_add, _sub, _mul and _div with their gradients, and less_than. */
#include "ops/math/elementwise.h"

#include "ops/math/device.h"

static const hr_option attrs[] = {
    HR_ATTR(hr_elementwise, axis, INT,
            "Where the shorter shape starts in the longer; -1 aligns their ends", .def = "-1"),
    {0},
};

/* The shape of `tensor` within one of `rank`. Trailing 1s that do not fit are dropped. */
static bool align(const hr_tensor *tensor, int rank, int64_t axis, int64_t *shape)
{
    if (tensor->rank == rank || axis == -1) axis = rank - tensor->rank;
    for (int d = 0; d < rank; d++) shape[d] = 1;
    for (int d = 0; d < tensor->rank; d++)
        if (axis >= 0 && axis < rank - d)
            shape[axis + d] = tensor->shape[d];
        else if (tensor->shape[d] != 1)
            return false;
    return true;
}

static bool covers(const hr_tensor *large, int rank, const int64_t *small)
{
    bool fits = large->rank == rank;
    for (int d = 0; fits && d < rank; d++)
        fits = small[d] == 1 || (large->shape[d] != 1 && hr_sizes_agree(small[d], large->shape[d]));
    return fits;
}

/* Broadcasting both would turn [N,1] minus [N] into [N,N], which is never meant. */
static hr_status relate(hr_op *op, const hr_tensor *x, hr_tensor *out, hr_error *err)
{
    hr_elementwise *state = op->state;
    const hr_tensor *operands[] = {x, hr_in(op, 1)};
    int rank = HR_MAX(x->rank, operands[1]->rank);
    for (state->small = 1; state->small >= 0; state->small--) {
        int64_t shape[HR_MAX_RANK];
        *out = *operands[!state->small];
        if (!align(operands[state->small], rank, state->axis, shape) || !covers(out, rank, shape))
            continue;
        if (!hr_is_building(op)) state->walk = hr_broadcast_of(out, shape);
        return HR_OK;
    }
    return hr_bad_inputs(op, err, "neither operand can be broadcast to the other at axis %" PRId64,
                         state->axis);
}

static hr_status infer(hr_op *op, hr_tensor *out, hr_error *err)
{
    return relate(op, hr_in(op, 0), out, err);
}

static hr_status infer_comparison(hr_op *op, hr_tensor *out, hr_error *err)
{
    hr_status status = infer(op, out, err);
    out->dtype = HR_BOOL;
    return status;
}

/* Defines NAME_walk(), in which `small` tells which of x and y is broadcast, and the kernel NAME.
 */
#define DEFINE_KERNEL(name, type, result, expression)                                          \
    static inline result name##_of(type a, type b)                                             \
    {                                                                                          \
        return expression;                                                                     \
    }                                                                                          \
    static void name##_walk(const hr_broadcast *walk, int small, const type *x, const type *y, \
                            result *out)                                                       \
    {                                                                                          \
        const int64_t width = walk->width;                                                     \
        for (int64_t row = 0; row < walk->rows; row++, out += width) {                         \
            int64_t starts[] = {row * width, hr_broadcast_start(walk, row)};                   \
            const type *a = x + starts[!small], *b = y + starts[small], a0 = *a, b0 = *b;      \
            if (walk->moves) {                                                                 \
                HR_EACH(i, width) out[i] = name##_of(a[i], b[i]);                              \
            } else if (small) {                                                                \
                HR_EACH(i, width) out[i] = name##_of(a[i], b0);                                \
            } else {                                                                           \
                HR_EACH(i, width) out[i] = name##_of(a0, b[i]);                                \
            }                                                                                  \
        }                                                                                      \
    }                                                                                          \
    static hr_status name(hr_op *op, hr_error *err)                                            \
    {                                                                                          \
        (void)err;                                                                             \
        const hr_elementwise *state = op->state;                                               \
        name##_walk(&state->walk, state->small, hr_in_data(op, 0), hr_in_data(op, 1),          \
                    hr_out_data(op, 0));                                                       \
        return HR_OK;                                                                          \
    }

/* Integers wrap, which is defined for unsigned ones. */
DEFINE_KERNEL(add_floats, float, float, a + b)
DEFINE_KERNEL(add_integers, uint64_t, uint64_t, a + b)
DEFINE_KERNEL(subtract_floats, float, float, a - b)
DEFINE_KERNEL(subtract_integers, uint64_t, uint64_t, a - b)
DEFINE_KERNEL(multiply_floats, float, float, (a * b))
DEFINE_KERNEL(multiply_integers, uint64_t, uint64_t, (a * b))
DEFINE_KERNEL(divide_floats, float, float, a / b)
DEFINE_KERNEL(compare_floats, float, uint8_t, a < b)
DEFINE_KERNEL(compare_doubles, double, uint8_t, a < b)
DEFINE_KERNEL(compare_integers, int64_t, uint8_t, a < b)

/* ---- Gradients: the inputs are X, Y and Out@GRAD ---- */

/* Fluid leaves X out for sums and differences. It then has the output's shape. */
static hr_status infer_gradient(hr_op *op, hr_tensor *out, hr_error *err)
{
    hr_tensor result;
    out[0] = *hr_in(op, op->in[0] ? 0 : 2);
    out[1] = *hr_in(op, 1);
    hr_status status = relate(op, out, &result, err);
    return status ? status : hr_expect_shape(op, 2, &result, err);
}

typedef void (*walk_fn)(const hr_broadcast *, int, const float *, const float *, float *);

/* The gradient of one operand: Out@GRAD, combined with the other, and summed where it repeats. */
static hr_status gather(hr_op *op, int operand, walk_fn combine, hr_error *err)
{
    if (!op->out[operand]) return HR_OK;
    const hr_elementwise *state = op->state;
    const float *terms = hr_in_data(op, 2);
    float *result = hr_out_data(op, operand);
    int64_t count = hr_count(hr_in(op, 2));
    bool repeats = operand == state->small;
    if (combine) {
        hr_broadcast flat = {.rows = count > 0, .width = count, .moves = true};
        float *combined = repeats ? hr_op_scratch(op, (size_t)count * sizeof *combined) : result;
        if (!combined) return hr_no_memory(err);
        combine(repeats ? &flat : &state->walk, 1, terms, hr_in_data(op, !operand), combined);
        terms = combined;
    }
    if (repeats)
        hr_broadcast_reduce(&state->walk, terms, result, hr_count(&op->out[operand]->tensor));
    else if (terms != result && count)
        memcpy(result, terms, (size_t)count * sizeof *result);
    return HR_OK;
}

static hr_status gather_both(hr_op *op, walk_fn for_x, walk_fn for_y, hr_error *err)
{
    hr_status status = gather(op, 0, for_x, err);
    return status ? status : gather(op, 1, for_y, err);
}

static hr_status add_gradient(hr_op *op, hr_error *err)
{
    return gather_both(op, NULL, NULL, err);
}

static hr_status subtract_gradient(hr_op *op, hr_error *err)
{
    hr_status status = gather_both(op, NULL, NULL, err);
    float *dy = hr_data_or_null(op->out[1]);
    if (status || !dy) return status;
    HR_EACH(i, hr_count(hr_in(op, 1))) dy[i] = -dy[i];
    return HR_OK;
}

static hr_status multiply_gradient(hr_op *op, hr_error *err)
{
    return gather_both(op, multiply_floats_walk, multiply_floats_walk, err);
}

static hr_status divide_gradient(hr_op *op, hr_error *err)
{
    hr_status status = gather_both(op, divide_floats_walk, multiply_floats_walk, err);
    const float *y = hr_in_data(op, 1);
    float *dy = hr_data_or_null(op->out[1]);
    if (status || !dy) return status;
    HR_EACH(i, hr_count(hr_in(op, 1))) dy[i] = -dy[i] / y[i] / y[i];
    return HR_OK;
}

#define FORWARD(text)                                                                       \
    .help = (text), .inputs = "X Y", .outputs = "Out=X", .attrs = attrs,                    \
    .state_size = sizeof(hr_elementwise), .infer = infer,                                   \
    HR_ASSUMES(HR_ONLY_WITH_ONEDNN, {"Scale_x", "1"}, {"Scale_y", "1"}, {"Scale_out", "1"}, \
               {"fuse_activation", ""})
#define GRADIENT(slots, kernel)                                      \
    .inputs = (slots), .outputs = "X@GRAD? Y@GRAD?", .attrs = attrs, \
    .state_size = sizeof(hr_elementwise), .infer = infer_gradient,   \
    .kernels = {HR_FLOAT_KERNEL(kernel)}

const hr_op_def hr_op_elementwise_add = {
    .name = "elementwise_add",
    FORWARD("X + Y, of which one may be broadcast"),
    .kernels = {HR_FLOAT_KERNEL(add_floats),
                {add_integers, .dtype = HR_INT64},
                HR_DEVICE_KERNEL(hr_add_on_device)},
};
const hr_op_def hr_op_elementwise_sub = {
    .name = "elementwise_sub",
    FORWARD("X - Y, of which one may be broadcast"),
    .kernels = {HR_FLOAT_KERNEL(subtract_floats), {subtract_integers, .dtype = HR_INT64}},
};
const hr_op_def hr_op_elementwise_mul = {
    .name = "elementwise_mul",
    FORWARD("X * Y, of which one may be broadcast"),
    .kernels = {HR_FLOAT_KERNEL(multiply_floats), {multiply_integers, .dtype = HR_INT64}},
};
const hr_op_def hr_op_elementwise_div = {
    .name = "elementwise_div",
    FORWARD("X / Y as float32, of which one may be broadcast"),
    .kernels = {HR_FLOAT_KERNEL(divide_floats)},
};
const hr_op_def hr_op_elementwise_add_grad = {.name = "elementwise_add_grad",
                                              GRADIENT("X? Y Out@GRAD", add_gradient)};
const hr_op_def hr_op_elementwise_sub_grad = {.name = "elementwise_sub_grad",
                                              GRADIENT("X? Y Out@GRAD", subtract_gradient)};
const hr_op_def hr_op_elementwise_mul_grad = {.name = "elementwise_mul_grad",
                                              GRADIENT("X Y Out@GRAD", multiply_gradient)};
const hr_op_def hr_op_elementwise_div_grad = {.name = "elementwise_div_grad",
                                              GRADIENT("X Y Out@GRAD", divide_gradient)};

const hr_op_def hr_op_less_than = {
    .name = "less_than",
    .help = "X < Y as bool, of which one may be broadcast",
    .inputs = "X Y",
    .outputs = "Out",
    .attrs = attrs,
    .state_size = sizeof(hr_elementwise),
    .flags = HR_OP_CONSTANT,
    .infer = infer_comparison,
    .kernels = {{compare_doubles, .dtype = HR_FLOAT64},
                HR_FLOAT_KERNEL(compare_floats),
                {compare_integers, .dtype = HR_INT64}},
};
