/* Max and average pooling, with their gradient. */
#include "ops/nn/window.h"

#include "executor/run/plan.h"

enum { MAX, AVERAGE };
enum { SHARES = 8, PADDLE_2 = 2000000 };

typedef struct pooling {
    hr_sliding_window window;
    hr_ints ksize;
    int pooling_type;
    bool global_pooling, ceil_mode, exclusive, adaptive;
    bool clips_windows;
} pooling;

/* A window along one axis: the part inside the image, and the size that an average divides by. */
typedef struct range {
    int64_t first, end, divisor;
} range;

static hr_status infer_adaptive(hr_op *op, hr_tensor *out, hr_error *err)
{
    pooling *s = op->state;
    *out = *hr_in(op, 0);
    if (out->rank != 4 || !out->shape[2] || !out->shape[3] ||
        (!s->global_pooling && s->ksize.count != 2))
        return hr_bad_inputs(op, err, "images must have four dimensions, and ksize two sizes");
    for (int axis = 0; axis < 2; axis++) {
        hr_window_axis *sweep = axis ? &s->window.x : &s->window.y;
        sweep->in = out->shape[2 + axis];
        sweep->out = out->shape[2 + axis] = s->global_pooling ? 1 : s->ksize.items[axis];
        if (sweep->out < 1) return hr_fail(err, HR_EINVAL, "ksize must be positive");
    }
    return HR_OK;
}

static hr_status infer(hr_op *op, hr_tensor *out, hr_error *err)
{
    const pooling *s = op->state;
    if (s->global_pooling || s->adaptive) return infer_adaptive(op, out, err);
    return hr_window_fit(op, s->ksize, s->ceil_mode, out, err);
}

/* Where padding counts, Fluid divides by a window's whole size. Since version 2, Paddle counts no
 * more padding after the image than lies before it. */
static hr_status setup(hr_op *op, hr_env *env, hr_error *err)
{
    (void)env, (void)err;
    const Hr__Version *saved_by = op->context->plan->program->desc->version;
    ((pooling *)op->state)->clips_windows = saved_by && saved_by->version >= PADDLE_2;
    return HR_OK;
}

static range range_of(const pooling *s, const hr_window_axis *sweep, int64_t at)
{
    if (s->global_pooling || s->adaptive) {
        int64_t first = at * sweep->in / sweep->out;
        int64_t end = ((at + 1) * sweep->in + sweep->out - 1) / sweep->out;
        return (range){first, end, end - first};
    }
    int64_t start = at * sweep->stride - sweep->before;
    int64_t first = HR_MAX(start, 0), end = HR_MAX(HR_MIN(start + sweep->size, sweep->in), first);
    int64_t padded = sweep->size;
    if (s->clips_windows) padded = HR_MIN(padded, sweep->in + sweep->before - start);
    return (range){first, end, s->exclusive ? end - first : padded};
}

static inline int64_t largest_in(const float *plane, int64_t width, range y, range x)
{
    int64_t best = y.first * width + x.first;
    float value = plane[best];
    for (int64_t row = y.first; row < y.end; row++)
        for (int64_t at = row * width + x.first; at < row * width + x.end; at++) {
            best = plane[at] > value ? at : best;
            value = plane[at] > value ? plane[at] : value;
        }
    return best;
}

/* A window that lies wholly in the padding gives 0. */
static inline float pool_window(const pooling *s, const float *plane, range y, range x)
{
    int64_t width = s->window.x.in;
    if (y.first == y.end || x.first == x.end) return 0;
    if (s->pooling_type == MAX) return plane[largest_in(plane, width, y, x)];
    float total = 0;
    for (int64_t row = y.first; row < y.end; row++)
        for (int64_t column = x.first; column < x.end; column++)
            total += plane[row * width + column];
    return total / (float)(y.divisor * x.divisor);
}

static inline void spread_window(const pooling *s, const float *plane, float *dx, range y, range x,
                                 float gradient)
{
    int64_t width = s->window.x.in;
    if (y.first == y.end || x.first == x.end) return;
    if (s->pooling_type == MAX) {
        dx[largest_in(plane, width, y, x)] += gradient;
        return;
    }
    gradient /= (float)(y.divisor * x.divisor);
    for (int64_t row = y.first; row < y.end; row++)
        for (int64_t column = x.first; column < x.end; column++)
            dx[row * width + column] += gradient;
}

typedef struct job {
    hr_op *op;
    const range *rows, *columns;
    int64_t planes, shares;
} job;

/* The gradient op has Out@GRAD as its second input. */
static hr_status run_share(void *data, int64_t share, hr_error *err)
{
    (void)err;
    const job *work = data;
    hr_op *op = work->op;
    const pooling *s = op->state;
    const hr_window_axis *y = &s->window.y, *x = &s->window.x;
    const float *above = op->in_count > 1 ? hr_in_data(op, 1) : NULL;
    float *out = hr_out_data(op, 0);
    int64_t size = y->in * x->in, end = work->planes * (share + 1) / work->shares;
    for (int64_t p = work->planes * share / work->shares; p < end; p++) {
        const float *plane = (const float *)hr_in_data(op, 0) + p * size;
        if (above) memset(out + p * size, 0, (size_t)size * sizeof *out);
        for (int64_t row = 0, at = p * y->out * x->out; row < y->out; row++)
            for (int64_t column = 0; column < x->out; column++, at++)
                if (above)
                    spread_window(s, plane, out + p * size, work->rows[row], work->columns[column],
                                  above[at]);
                else
                    out[at] = pool_window(s, plane, work->rows[row], work->columns[column]);
    }
    return HR_OK;
}

static hr_status run(hr_op *op, hr_error *err)
{
    enum { SMALL = 1 << 15 };
    const pooling *s = op->state;
    const hr_window_axis *y = &s->window.y, *x = &s->window.x;
    range *ranges = hr_op_scratch(op, (size_t)(y->out + x->out) * sizeof *ranges);
    if (!ranges) return hr_no_memory(err);
    for (int64_t i = 0; i < y->out; i++) ranges[i] = range_of(s, y, i);
    for (int64_t i = 0; i < x->out; i++) ranges[y->out + i] = range_of(s, x, i);
    job work = {op, ranges, ranges + y->out, hr_sizes_product(hr_in(op, 0), 0, 2),
                hr_count(hr_in(op, 0)) < SMALL ? 1 : SHARES};
    return hr_pool_for(op->context->runtime->pool, work.shares, run_share, &work, err);
}

static hr_status infer_gradient(hr_op *op, hr_tensor *out, hr_error *err)
{
    return hr_infer_gradient(op, out, infer, err);
}

static const hr_option attrs[] = {
    HR_ATTR(pooling, pooling_type, CHOICE, "What a window gives", .choices = "max|avg",
            .flags = HR_REQUIRED),
    HR_ATTR(pooling, ksize, INTS, "The window's height and width", .min = -1, .max = 1 << 16),
    HR_WINDOW_ATTRS,
    HR_ATTR(pooling, global_pooling, BOOL, "One window covers the image"),
    HR_ATTR(pooling, ceil_mode, BOOL, "Keep a last window that reaches past the edge"),
    HR_ATTR(pooling, exclusive, BOOL, "Padding does not count in an average", .def = "true"),
    HR_ATTR(pooling, adaptive, BOOL, "`ksize` is the size of the output"),
    {0},
};

const hr_op_def hr_op_pool2d = {
    .name = "pool2d",
    .help = "The largest or the average value in each window of NCHW images",
    .inputs = "X",
    .outputs = "Out",
    .attrs = attrs,
    .state_size = sizeof(pooling),
    .infer = infer,
    .setup = setup,
    .kernels = {HR_FLOAT_KERNEL(run)},
};
const hr_op_def hr_op_pool2d_grad = {
    .name = "pool2d_grad",
    .inputs = "X Out@GRAD",
    .outputs = "X@GRAD",
    .attrs = attrs,
    .state_size = sizeof(pooling),
    .infer = infer_gradient,
    .setup = setup,
    .kernels = {HR_FLOAT_KERNEL(run)},
};
