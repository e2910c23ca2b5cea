/* Batch normalisation, with its gradient. SavedVariance holds 1 / sqrt(variance + epsilon). */
#include "ops/common/broadcast.h"

enum { NCHW, ANY_LAYOUT, NHWC };
enum { X, SCALE, BIAS, MEAN, VARIANCE };
enum { Y, MEAN_OUT, VARIANCE_OUT, SAVED_MEAN, SAVED_VARIANCE };

/* X is [outer, channels, inner]. */
typedef struct norm {
    double epsilon, momentum;
    bool is_test, use_global_stats, trainable_statistics;
    int data_layout;
    int64_t outer, channels, inner;
} norm;

static bool is_frozen(const norm *s)
{
    return (s->is_test && !s->trainable_statistics) || s->use_global_stats;
}

/* Inputs 1 to `vectors` have one value for each channel. */
static hr_status measure(hr_op *op, int vectors, hr_error *err)
{
    norm *s = op->state;
    const hr_tensor *x = hr_in(op, X);
    if (x->rank < 2) return hr_bad_inputs(op, err, "X must have at least two dimensions");
    int axis = s->data_layout == NHWC ? x->rank - 1 : 1;
    s->outer = hr_sizes_product(x, 0, axis);
    s->channels = x->shape[axis];
    s->inner = hr_sizes_product(x, axis + 1, x->rank);
    hr_status status = HR_OK;
    for (int i = 1; !status && i <= vectors; i++) status = hr_expect_count(op, i, s->channels, err);
    return status;
}

static hr_status infer(hr_op *op, hr_tensor *out, hr_error *err)
{
    out[Y] = *hr_in(op, X);
    out[MEAN_OUT] = out[SAVED_MEAN] = *hr_in(op, MEAN);
    out[VARIANCE_OUT] = out[SAVED_VARIANCE] = *hr_in(op, VARIANCE);
    return measure(op, VARIANCE, err);
}

/* Threads may share frozen statistics, so those are not even written back unchanged. */
static hr_status setup(hr_op *op, hr_env *env, hr_error *err)
{
    (void)env, (void)err;
    for (int i = 0; i < 2 && is_frozen(op->state); i++) {
        hr_port *output = &op->outputs[MEAN_OUT + i];
        if (output->name && !strcmp(output->name, op->inputs[MEAN + i].name)) output->name = NULL;
    }
    return HR_OK;
}

static int64_t run_start(const norm *s, int64_t outer, int64_t channel)
{
    return (outer * s->channels + channel) * s->inner;
}

static double channel_sum(const norm *s, const float *values, int64_t channel)
{
    double total = 0;
    for (int64_t o = 0; s->inner && o < s->outer; o++)
        total += hr_sum_floats(values + run_start(s, o, channel), s->inner);
    return total;
}

/* The sum of (a - a_centre) * (b - b_centre). */
static double channel_dot(const norm *s, const float *a, float a_centre, const float *b,
                          float b_centre, int64_t channel)
{
    double total = 0;
    for (int64_t o = 0; s->inner && o < s->outer; o++)
        for (int64_t i = run_start(s, o, channel), end = i + s->inner; i < end; i++)
            total += (a[i] - a_centre) * (b[i] - b_centre);
    return total;
}

static void normalize_channel(hr_op *op, int64_t c)
{
    const norm *s = op->state;
    const float *in[5];
    float *out[5];
    for (int i = 0; i < 5; i++) in[i] = hr_in_data(op, i), out[i] = hr_out_data(op, i);
    double count = (double)(s->outer * s->inner), kept = 1;
    float mean = in[MEAN][c], variance = in[VARIANCE][c];
    if (!is_frozen(s) && count > 0) {
        mean = (float)(channel_sum(s, in[X], c) / count);
        variance = (float)(channel_dot(s, in[X], mean, in[X], mean, c) / count);
        kept = s->momentum;
    }
    out[MEAN_OUT][c] = (float)(kept * in[MEAN][c] + (1 - kept) * mean);
    out[VARIANCE_OUT][c] = (float)(kept * in[VARIANCE][c] + (1 - kept) * variance);
    out[SAVED_MEAN][c] = mean;
    out[SAVED_VARIANCE][c] = (float)(1 / sqrt(variance + s->epsilon));
    float factor = in[SCALE][c] * out[SAVED_VARIANCE][c], bias = in[BIAS][c];
    for (int64_t o = 0; s->inner && o < s->outer; o++) {
        const float *x = in[X] + run_start(s, o, c);
        float *y = out[Y] + run_start(s, o, c);
        HR_EACH(i, s->inner) y[i] = (x[i] - mean) * factor + bias;
    }
}

static hr_status normalize(hr_op *op, hr_error *err)
{
    (void)err;
    for (int64_t c = 0; c < ((const norm *)op->state)->channels; c++) normalize_channel(op, c);
    return HR_OK;
}

/* ---- The gradient: its inputs are X, Scale, SavedMean, SavedVariance and Y@GRAD ---- */

static hr_status infer_gradient(hr_op *op, hr_tensor *out, hr_error *err)
{
    out[X] = *hr_in(op, X);
    out[SCALE] = out[BIAS] = *hr_in(op, SCALE);
    hr_status status = measure(op, 3, err);
    return status ? status : hr_expect_shape(op, 4, out, err);
}

static void gradient_of_channel(hr_op *op, int64_t c)
{
    const norm *s = op->state;
    const float *x = hr_in_data(op, X), *above = hr_in_data(op, 4);
    float mean = ((const float *)hr_in_data(op, 2))[c],
          inverse = ((const float *)hr_in_data(op, 3))[c];
    double d_bias = channel_sum(s, above, c),
           d_scale = channel_dot(s, x, mean, above, 0, c) * inverse;
    if (op->out[SCALE]) ((float *)hr_out_data(op, SCALE))[c] = (float)d_scale;
    if (op->out[BIAS]) ((float *)hr_out_data(op, BIAS))[c] = (float)d_bias;
    double share = is_frozen(s) ? 0 : 1 / (double)(s->outer * s->inner);
    float factor = ((const float *)hr_in_data(op, SCALE))[c] * inverse,
          *dx = hr_data_or_null(op->out[X]);
    float shift = (float)(d_bias * share), slope = (float)(d_scale * share) * inverse;
    for (int64_t o = 0; dx && s->inner && o < s->outer; o++) {
        int64_t at = run_start(s, o, c);
        HR_EACH(i, s->inner)
        dx[at + i] = factor * (above[at + i] - shift - (x[at + i] - mean) * slope);
    }
}

static hr_status gradient(hr_op *op, hr_error *err)
{
    (void)err;
    for (int64_t c = 0; c < ((const norm *)op->state)->channels; c++) gradient_of_channel(op, c);
    return HR_OK;
}

static const hr_option attrs[] = {
    HR_ATTR(norm, epsilon, FLOAT, "Added to the variance", .def = "1e-5", .max = 1),
    HR_ATTR(norm, momentum, FLOAT, "The weight of the running statistics in their update",
            .def = "0.9", .max = 1),
    HR_ATTR(norm, is_test, BOOL, "Use the running statistics, and leave them alone"),
    HR_ATTR(norm, use_global_stats, BOOL, "The same, in training"),
    HR_ATTR(norm, trainable_statistics, BOOL, "Use the batch's statistics in spite of is_test"),
    HR_ATTR(norm, data_layout, CHOICE, "NHWC has the channels last", .def = "NCHW",
            .choices = "NCHW|AnyLayout|NHWC"),
    {0},
};

const hr_op_def hr_op_batch_norm = {
    .name = "batch_norm",
    .help = "Normalises each channel, and keeps running statistics",
    .inputs = "X Scale Bias Mean Variance",
    .outputs = "Y MeanOut==Mean VarianceOut==Variance SavedMean SavedVariance",
    .attrs = attrs,
    .state_size = sizeof(norm),
    .infer = infer,
    .kernels = {HR_FLOAT_KERNEL(normalize)},
    .setup = setup,
    HR_ASSUMES(HR_ONLY_WITH_ONEDNN, {"fuse_with_relu", "0"}),
};
const hr_op_def hr_op_batch_norm_grad = {
    .name = "batch_norm_grad",
    .inputs = "X Scale SavedMean SavedVariance Y@GRAD",
    .outputs = "X@GRAD? Scale@GRAD? Bias@GRAD?",
    .attrs = attrs,
    .state_size = sizeof(norm),
    .infer = infer_gradient,
    .kernels = {HR_FLOAT_KERNEL(gradient)},
};
