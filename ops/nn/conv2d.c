/* Convolution as a matrix product with each image's windows, with its gradient. */
#include "ops/common/broadcast.h"
#include "ops/nn/window.h"

/* The batch is cut into so many shares whatever the threads, so that sums keep their order. */
enum { SHARES = 8 };

typedef struct convolution {
    hr_sliding_window window;
    int64_t groups;
    /* Of one group: */
    int64_t channels, filters, taps; /* taps are the weights of one filter */
} convolution;

typedef struct job {
    hr_op *op;
    int64_t images, shares, pixels;
    float *scratch; /* for each share: the windows of one image, then a gradient of the filters */
    int64_t scratch_step;
} job;

static hr_status infer(hr_op *op, hr_tensor *out, hr_error *err)
{
    convolution *s = op->state;
    const hr_tensor *filter = hr_in(op, 1);
    if (filter->rank != 4 || hr_count(filter) <= 0)
        return hr_bad_inputs(op, err, "Filter must be [filters, channels, height, width]");
    hr_status status = hr_window_fit(op, (hr_ints){filter->shape + 2, 2}, false, out, err);
    if (status) return status;
    s->channels = filter->shape[1];
    s->filters = filter->shape[0] / s->groups;
    s->taps = hr_sizes_product(filter, 1, 4);
    if (filter->shape[0] % s->groups || !hr_sizes_agree(out->shape[1], s->channels * s->groups))
        return hr_bad_inputs(op, err, "channels and filters do not make %" PRId64 " groups",
                             s->groups);
    out->shape[1] = filter->shape[0];
    return op->in[2] ? hr_expect_count(op, 2, filter->shape[0], err) : HR_OK;
}

/* The outputs at which a tap lies inside the image, and where it lies for output 0. */
typedef struct tap_range {
    int64_t first, end, origin;
} tap_range;

static tap_range tap_range_of(const hr_window_axis *sweep, int64_t tap)
{
    int64_t origin = tap * sweep->dilation - sweep->before, stride = sweep->stride;
    int64_t first = origin < 0 ? (stride - 1 - origin) / stride : 0;
    int64_t end = origin < sweep->in ? (sweep->in - origin + stride - 1) / stride : 0;
    return (tap_range){first, HR_MIN(end, sweep->out), origin};
}

static void move_tap(const hr_sliding_window *w, tap_range y, tap_range x, float *plane,
                     float *line, bool back)
{
    int64_t stride = w->x.stride, count = x.end - x.first;
    for (int64_t row = y.first; row < y.end && count > 0; row++) {
        float *pixels =
            plane + (y.origin + row * w->y.stride) * w->x.in + x.origin + x.first * stride;
        float *cells = line + row * w->x.out + x.first;
        if (back && stride == 1) {
            HR_EACH(i, count) pixels[i] += cells[i];
        } else if (back) {
            HR_EACH(i, count) pixels[i * stride] += cells[i];
        } else if (stride == 1) {
            memcpy(cells, pixels, (size_t)count * sizeof *cells);
        } else {
            HR_EACH(i, count) cells[i] = pixels[i * stride];
        }
    }
}

/* Copies one group's channels to [taps, pixels], whose padding stays as it is; or adds that back.
 */
static void move_windows(const convolution *s, float *image, float *windows, bool back)
{
    const hr_sliding_window *w = &s->window;
    for (int64_t ty = 0; ty < w->y.size; ty++)
        for (int64_t tx = 0; tx < w->x.size; tx++) {
            tap_range y = tap_range_of(&w->y, ty), x = tap_range_of(&w->x, tx);
            for (int64_t c = 0; c < s->channels; c++)
                move_tap(w, y, x, image + c * w->y.in * w->x.in,
                         windows + ((c * w->y.size + ty) * w->x.size + tx) * w->y.out * w->x.out,
                         back);
        }
}

/* One group of one image: its offsets in the input, the filters and the output. */
typedef struct unit {
    int64_t in, filter, out;
} unit;

static unit unit_of(const job *work, int64_t index)
{
    const convolution *s = work->op->state;
    return (unit){index * s->channels * s->window.y.in * s->window.x.in,
                  index % s->groups * s->filters * s->taps, index * s->filters * work->pixels};
}

static int64_t first_unit(const job *work, int64_t share)
{
    return work->images * share / work->shares * ((const convolution *)work->op->state)->groups;
}

static hr_status convolve_share(void *data, int64_t share, hr_error *err)
{
    const job *work = data;
    hr_op *op = work->op;
    const convolution *s = op->state;
    const float *filter = hr_in_data(op, 1), *bias = hr_data_or_null(op->in[2]);
    float *windows = work->scratch + share * work->scratch_step, *out = hr_out_data(op, 0);
    memset(windows, 0, (size_t)(s->taps * work->pixels) * sizeof *windows);
    hr_status status = HR_OK;
    for (int64_t u = first_unit(work, share); !status && u < first_unit(work, share + 1); u++) {
        unit at = unit_of(work, u);
        move_windows(s, (float *)hr_in(op, 0)->data + at.in, windows, false);
        status = hr_multiply(op,
                             (hr_product){false, false, s->filters, work->pixels, s->taps, 1, 0,
                                          filter + at.filter, windows, out + at.out},
                             err);
        for (int64_t f = 0; bias && f < s->filters; f++) {
            float *plane = out + at.out + f * work->pixels,
                  value = bias[u % s->groups * s->filters + f];
            HR_EACH(i, work->pixels) plane[i] += value;
        }
    }
    return status;
}

static hr_status run_shares(hr_op *op, job *work, int64_t extra, hr_pool_body body, hr_error *err)
{
    const convolution *s = op->state;
    int64_t images = hr_in(op, 0)->shape[0];
    *work = (job){op, images, HR_MIN(images, SHARES), .pixels = s->window.y.out * s->window.x.out};
    if (!images) return HR_OK;
    if ((double)s->taps * (double)work->pixels > 0x1p40) return hr_no_memory(err);
    work->scratch_step = s->taps * work->pixels + extra;
    work->scratch = hr_op_scratch(op, (size_t)(work->shares * work->scratch_step) * sizeof(float));
    if (!work->scratch) return hr_no_memory(err);
    return hr_pool_for(op->context->runtime->pool, work->shares, body, work, err);
}

static hr_status convolve(hr_op *op, hr_error *err)
{
    job work;
    return run_shares(op, &work, 0, convolve_share, err);
}

/* ---- The gradient: its inputs are Input, Filter, Bias and Output@GRAD ---- */

static hr_status infer_gradient(hr_op *op, hr_tensor *out, hr_error *err)
{
    if (op->outputs[2].name && !op->in[2]) return hr_fail(err, HR_EINVAL, "Bias is missing");
    return hr_infer_gradient(op, out, infer, err);
}

static hr_status gradient_share(void *data, int64_t share, hr_error *err)
{
    const job *work = data;
    hr_op *op = work->op;
    const convolution *s = op->state;
    const float *filter = hr_in_data(op, 1), *above = hr_in_data(op, 3);
    float *windows = work->scratch + share * work->scratch_step, *dx = hr_data_or_null(op->out[0]);
    float *partial = windows + s->taps * work->pixels;
    memset(windows, 0, (size_t)work->scratch_step * sizeof *windows);
    int64_t first = first_unit(work, share), end = first_unit(work, share + 1);
    hr_status status = HR_OK;
    for (int64_t u = first; !status && op->out[1] && u < end; u++) {
        unit at = unit_of(work, u);
        move_windows(s, (float *)hr_in(op, 0)->data + at.in, windows, false);
        status = hr_multiply(op,
                             (hr_product){false, true, s->filters, s->taps, work->pixels, 1, 1,
                                          above + at.out, windows, partial + at.filter},
                             err);
    }
    for (int64_t u = first; !status && dx && u < end; u++) {
        unit at = unit_of(work, u);
        status = hr_multiply(op,
                             (hr_product){true, false, s->taps, work->pixels, s->filters, 1, 0,
                                          filter + at.filter, above + at.out, windows},
                             err);
        if (!status) move_windows(s, dx + at.in, windows, true);
    }
    return status;
}

static hr_status gradient(hr_op *op, hr_error *err)
{
    for (int i = 0; i < op->out_count; i++)
        if (op->out[i]) memset(hr_out_data(op, i), 0, hr_tensor_bytes(&op->out[i]->tensor));
    job work;
    int64_t weights = hr_count(hr_in(op, 1)), filters = hr_in(op, 1)->shape[0];
    hr_status status = run_shares(op, &work, weights, gradient_share, err);
    float *d_filter = hr_data_or_null(op->out[1]), *d_bias = hr_data_or_null(op->out[2]);
    for (int64_t share = 1; !status && d_filter && share <= work.shares; share++) {
        const float *partial = work.scratch + share * work.scratch_step - weights;
        HR_EACH(i, weights) d_filter[i] += partial[i];
    }
    const float *above = hr_in_data(op, 3);
    for (int64_t plane = 0; d_bias && plane < work.images * filters; plane++)
        d_bias[plane % filters] += (float)hr_sum_floats(above + plane * work.pixels, work.pixels);
    return status;
}

static const hr_option attrs[] = {
    HR_WINDOW_ATTRS,
    HR_ATTR(hr_sliding_window, dilations, INTS, "The steps between a filter's weights",
            .def = "[1,1]", .min = 1, .max = 1 << 20),
    HR_ATTR(convolution, groups, INT, "Of channels and filters that only meet each other",
            .def = "1", .min = 1, .max = 1 << 16),
    {0},
};

#define FORWARD                                                                                   \
    .inputs = "Input Filter Bias?", .outputs = "Output", .attrs = attrs,                          \
    .state_size = sizeof(convolution), .infer = infer, .kernels = {HR_FLOAT_KERNEL(convolve)},    \
    HR_ASSUMES({"fuse_relu_before_depthwise_conv", "0"}, HR_ONLY_WITH_ONEDNN, {"fuse_relu", "0"}, \
               {"fuse_brelu", "0"}, {"fuse_activation", ""}, {"fuse_residual_connection", "0"})
#define GRADIENT                                                                                  \
    .inputs = "Input Filter Bias? Output@GRAD", .outputs = "Input@GRAD? Filter@GRAD? Bias@GRAD?", \
    .attrs = attrs, .state_size = sizeof(convolution), .infer = infer_gradient,                   \
    .kernels = {HR_FLOAT_KERNEL(gradient)}, HR_ASSUMES({"use_addto", "0"})

const hr_op_def hr_op_conv2d = {"conv2d", "Cross-correlation of NCHW images with OIHW filters",
                                FORWARD};
const hr_op_def hr_op_depthwise_conv2d = {
    "depthwise_conv2d", "conv2d, as Paddle spells it when each channel is a group", FORWARD};
const hr_op_def hr_op_conv2d_grad = {"conv2d_grad", GRADIENT};
const hr_op_def hr_op_depthwise_conv2d_grad = {"depthwise_conv2d_grad", GRADIENT};
