/* sgd, momentum and adam. */
#include "ops/common/common.h"
#include "ops/math/device.h"

enum { PARAM, GRAD, RATE, FIRST_MOMENT, SECOND_MOMENT, BETA1_POWER, BETA2_POWER };

typedef struct optimizer {
    double mu, beta1, beta2, epsilon;
    bool use_nesterov, lazy_mode;
} optimizer;

/* A moment that only decays would become a subnormal number, and those are slow. */
static inline float flushed(float value)
{
    return fabsf(value) < 1e-30f ? 0 : value;
}

/* The input that an output updates. */
static int source_of(int output)
{
    return output ? RATE + output : PARAM;
}

static hr_status infer(hr_op *op, hr_tensor *out, hr_error *err)
{
    hr_status status = HR_OK;
    for (int i = GRAD; !status && i < op->in_count; i++)
        status = i == RATE || i >= BETA1_POWER ? hr_expect_count(op, i, 1, err)
                                               : hr_expect_shape(op, i, hr_in(op, PARAM), err);
    for (int i = 0; i < op->out_count; i++) out[i] = *hr_in(op, source_of(i));
    return status;
}

static float scalar(const hr_op *op, int input)
{
    return *(const float *)hr_in_data(op, input);
}

/* An output with the values of its input, to be updated in place. */
static float *updated(hr_op *op, int output)
{
    const hr_tensor *before = hr_in(op, source_of(output));
    float *after = hr_out_data(op, output);
    if (after != before->data && hr_count(before))
        memcpy(after, before->data, hr_tensor_bytes(before));
    return after;
}

static hr_status sgd(hr_op *op, hr_error *err)
{
    (void)err;
    const hr_variable *gradient = op->in[GRAD];
    const float *from = gradient->tensor.data, rate = scalar(op, RATE);
    float *param = updated(op, 0);
    int64_t rows = gradient->sparse ? gradient->tensor.shape[0] : 1;
    int64_t width = hr_sizes_product(&gradient->tensor, gradient->sparse, gradient->tensor.rank);
    for (int64_t row = 0; width && row < rows; row++, from += width) {
        float *to = param + (gradient->sparse ? hr_variable_rows(gradient)[row] * width : 0);
        HR_EACH(i, width) to[i] -= rate * from[i];
    }
    return HR_OK;
}

static hr_status momentum(hr_op *op, hr_error *err)
{
    (void)err;
    const optimizer *s = op->state;
    const float *gradient = hr_in_data(op, GRAD), rate = scalar(op, RATE), mu = (float)s->mu;
    float *param = updated(op, 0), *velocity = updated(op, 1);
    bool nesterov = s->use_nesterov;
    HR_EACH(i, hr_count(hr_in(op, PARAM)))
    {
        velocity[i] = flushed(mu * velocity[i] + gradient[i]);
        param[i] -= rate * (nesterov ? gradient[i] + mu * velocity[i] : velocity[i]);
    }
    return HR_OK;
}

typedef struct adam_step {
    float *param, *first, *second;
    float beta1, beta2, epsilon, rate;
} adam_step;

static void adam_update(adam_step s, int64_t start, const float *gradient, int64_t count)
{
    float *param = s.param + start, *first = s.first + start, *second = s.second + start;
    HR_EACH(i, count)
    {
        float m = first[i] = flushed(s.beta1 * first[i] + (1 - s.beta1) * gradient[i]);
        float v = second[i] =
            flushed(s.beta2 * second[i] + (1 - s.beta2) * gradient[i] * gradient[i]);
        param[i] -= s.rate * m / (sqrtf(v) + s.epsilon);
    }
}

/* Rows that repeat are summed into their first, found through a hash table. */
static hr_status adam_lazily(hr_op *op, adam_step step, hr_error *err)
{
    const hr_tensor *values = hr_in(op, GRAD);
    const int64_t *rows = hr_variable_rows(op->in[GRAD]), count = values->shape[0];
    int64_t width = hr_sizes_product(values, 1, values->rank);
    size_t capacity = 2;
    while (capacity < 2 * (size_t)count) capacity *= 2;
    int64_t *table = hr_op_scratch(op, capacity * sizeof *table + hr_tensor_bytes(values));
    if (!table) return hr_no_memory(err);
    memset(table, -1, capacity * sizeof *table);
    float *sums = memcpy(table + capacity, values->data, hr_tensor_bytes(values));
    for (int64_t i = 0; i < count; i++) {
        size_t at = hr_mix((uint64_t)rows[i]) & (capacity - 1);
        while (table[at] >= 0 && rows[table[at]] != rows[i]) at = (at + 1) & (capacity - 1);
        if (table[at] < 0) table[at] = i;
        for (int64_t j = 0; table[at] != i && j < width; j++)
            sums[table[at] * width + j] += sums[i * width + j];
    }
    for (size_t at = 0; at < capacity; at++)
        if (table[at] >= 0)
            adam_update(step, rows[table[at]] * width, sums + table[at] * width, width);
    return HR_OK;
}

static hr_status adam(hr_op *op, hr_error *err)
{
    const optimizer *s = op->state;
    float powers[] = {scalar(op, BETA1_POWER), scalar(op, BETA2_POWER)};
    adam_step step = {updated(op, 0),
                      updated(op, 1),
                      updated(op, 2),
                      (float)s->beta1,
                      (float)s->beta2,
                      (float)s->epsilon,
                      scalar(op, RATE) * sqrtf(1 - powers[1]) / (1 - powers[0])};
    if (op->out[3]) *(float *)hr_out_data(op, 3) = powers[0] * step.beta1;
    if (op->out[4]) *(float *)hr_out_data(op, 4) = powers[1] * step.beta2;
    if (op->in[GRAD]->sparse && s->lazy_mode) return adam_lazily(op, step, err);
    hr_variable *dense = op->in[GRAD];
    hr_status status = dense->sparse
                           ? hr_slot_on_host(op->inputs[GRAD].slot, HR_FLOAT32, false, &dense, err)
                           : HR_OK;
    if (!status) adam_update(step, 0, dense->tensor.data, hr_count(&dense->tensor));
    return status;
}

static const hr_option momentum_attrs[] = {
    HR_ATTR(optimizer, mu, FLOAT, "The share of the velocity that is kept", .flags = HR_REQUIRED),
    HR_ATTR(optimizer, use_nesterov, BOOL, "Step with Nesterov's look-ahead"),
    {0},
};

static const hr_option adam_attrs[] = {
    HR_ATTR(optimizer, beta1, FLOAT, "The decay of the first moment", .def = "0.9", .max = 1),
    HR_ATTR(optimizer, beta2, FLOAT, "The decay of the second moment", .def = "0.999", .max = 1),
    HR_ATTR(optimizer, epsilon, FLOAT, "Added to the root of the second moment", .def = "1e-8"),
    HR_ATTR(optimizer, lazy_mode, BOOL, "Leave rows alone that a sparse gradient lacks"),
    {0},
};

#define OPTIMIZER .state_size = sizeof(optimizer), .flags = HR_OP_CONSTANT, .infer = infer

const hr_op_def hr_op_sgd = {
    .name = "sgd",
    .help = "A step of gradient descent",
    .inputs = "Param Grad:rows LearningRate",
    .outputs = "ParamOut==Param",
    OPTIMIZER,
    .kernels = {HR_FLOAT_KERNEL(sgd), HR_DEVICE_KERNEL(hr_sgd_on_device)},
};
const hr_op_def hr_op_momentum = {
    .name = "momentum",
    .help = "A step of gradient descent with momentum",
    .inputs = "Param Grad LearningRate Velocity",
    .outputs = "ParamOut==Param VelocityOut==Velocity",
    HR_ASSUMES({"rescale_grad", "1"}, HR_ONLY_WITH("regularization_coeff"),
               {"regularization_method", ""}),
    .attrs = momentum_attrs,
    OPTIMIZER,
    .kernels = {HR_FLOAT_KERNEL(momentum)},
};
const hr_op_def hr_op_adam = {
    .name = "adam",
    .help = "A step of Adam; the powers of beta advance only if their outputs are named",
    .inputs = "Param Grad:rows LearningRate Moment1 Moment2 Beta1Pow Beta2Pow",
    .outputs = "ParamOut==Param Moment1Out==Moment1 Moment2Out==Moment2 Beta1PowOut?=Beta1Pow "
               "Beta2PowOut?=Beta2Pow",
    HR_ASSUMES({"amsgrad", "0"}, {"use_global_beta_pow", "0"}),
    .attrs = adam_attrs,
    OPTIMIZER,
    .kernels = {HR_FLOAT_KERNEL(adam)},
};
