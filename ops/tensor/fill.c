/* Ops that make values: constants, random numbers, and dropout with its gradient. */
#include "ops/common/common.h"

#include "core/base/number.h"

typedef struct filling {
    hr_ints shape;
    hr_dtype dtype;
    double value, min, max, mean, std;
    int64_t seed;
    const char *str_value;
} filling;

static hr_status infer(hr_op *op, hr_tensor *out, hr_error *err)
{
    const filling *s = op->state;
    if (s->shape.count > HR_MAX_RANK)
        return hr_fail(err, HR_EINVAL, "the shape has too many sizes");
    *out = (hr_tensor){s->dtype ? s->dtype : HR_FLOAT32, .rank = (int)s->shape.count};
    for (int d = 0; d < out->rank; d++) out->shape[d] = s->shape.items[d];
    return hr_check_size(out, false, err);
}

static hr_status infer_like(hr_op *op, hr_tensor *out, hr_error *err)
{
    hr_dtype dtype = ((const filling *)op->state)->dtype;
    hr_status status = hr_infer_same(op, out, err);
    if (dtype) out->dtype = dtype;
    return status;
}

/* `value` is stored as float32, so Paddle also writes it as text, with all its digits. */
static hr_status put_constant(const filling *s, hr_dtype dtype, void *element, hr_error *err)
{
    size_t length = s->str_value ? strlen(s->str_value) : 0;
    double number = s->value;
    int64_t integer = 0;
    if (length && hr_parse_int64(s->str_value, length, &integer))
        hr_cast_elements(element, dtype, &integer, HR_INT64, 1);
    else if (!length || hr_parse_double(s->str_value, length, &number))
        hr_cast_elements(element, dtype, &number, HR_FLOAT64, 1);
    else
        return hr_fail(err, HR_EINVAL, "attribute str_value: '%s' is not a number", s->str_value);
    return HR_OK;
}

static hr_status fill_constant(hr_op *op, hr_error *err)
{
    const hr_tensor *out = &op->out[0]->tensor;
    size_t size = hr_tensor_bytes(out);
    hr_status status = size ? put_constant(op->state, out->dtype, out->data, err) : HR_OK;
    if (status) return status;
    for (size_t done = hr_item_size(out->dtype); done < size; done *= 2)
        memcpy((uint8_t *)out->data + done, out->data, HR_MIN(done, size - done));
    return HR_OK;
}

/* As in Fluid, an op with a seed of its own draws the same numbers in every run. */
static hr_rng generator(hr_op *op, bool seeded, int64_t seed)
{
    return (hr_rng){hr_key(seeded ? (uint64_t)seed : hr_rng_next(&op->context->rng), 0)};
}

static hr_status fill_random(hr_op *op, double (*draw)(const filling *, hr_rng *))
{
    enum { RUN = 256 };
    const filling *s = op->state;
    const hr_tensor *out = &op->out[0]->tensor;
    hr_rng rng = generator(op, s->seed, s->seed);
    for (int64_t done = 0, count = hr_count(out); done < count; done += RUN) {
        double values[RUN];
        int64_t run = HR_MIN(count - done, RUN);
        for (int64_t i = 0; i < run; i++) values[i] = draw(s, &rng);
        hr_cast_elements((uint8_t *)out->data + (size_t)done * hr_item_size(out->dtype), out->dtype,
                         values, HR_FLOAT64, run);
    }
    return HR_OK;
}

static double draw_uniform(const filling *s, hr_rng *rng)
{
    return s->min + (s->max - s->min) * hr_rng_uniform(rng);
}

static double draw_gaussian(const filling *s, hr_rng *rng)
{
    double radius = sqrt(-2 * log(1 - hr_rng_uniform(rng)));
    return s->mean + s->std * radius * cos(2 * M_PI * hr_rng_uniform(rng));
}

static hr_status uniform_random(hr_op *op, hr_error *err)
{
    (void)err;
    return fill_random(op, draw_uniform);
}

static hr_status gaussian_random(hr_op *op, hr_error *err)
{
    (void)err;
    return fill_random(op, draw_gaussian);
}

#define SHAPE HR_ATTR(filling, shape, INTS, "Of the output", .flags = HR_REQUIRED)
#define TYPE HR_ATTR(filling, dtype, DTYPE, "Of the output", .def = "float32")
#define VALUE HR_ATTR(filling, value, FLOAT, "Of every element", .def = "0")
#define SEED                    \
    HR_ATTR(filling, seed, INT, \
            "Gives the same numbers in every run; 0 draws from the executor's seed", .def = "0")

static const hr_option constant_attrs[] = {
    SHAPE,
    TYPE,
    VALUE,
    HR_ATTR(filling, str_value, STRING,
            "`value` as text, which keeps all its digits and overrides it"),
    {0},
};
static const hr_option like_attrs[] = {
    HR_ATTR(filling, dtype, DTYPE, "Of the output, if not that of X"), VALUE, {0}};
static const hr_option uniform_attrs[] = {
    SHAPE,
    TYPE,
    HR_ATTR(filling, min, FLOAT, "The lower bound", .def = "-1"),
    HR_ATTR(filling, max, FLOAT, "The upper bound", .def = "1"),
    SEED,
    {0},
};
static const hr_option gaussian_attrs[] = {
    SHAPE,
    TYPE,
    HR_ATTR(filling, mean, FLOAT, "The mean", .def = "0"),
    HR_ATTR(filling, std, FLOAT, "The standard deviation", .def = "1"),
    SEED,
    {0},
};

#define FILL(table, rule, kernel)                                                       \
    .outputs = "Out", .attrs = (table), .state_size = sizeof(filling), .infer = (rule), \
    .kernels = {{.run = (kernel)}}

const hr_op_def hr_op_fill_constant = {
    .name = "fill_constant",
    .help = "A tensor of one value",
    .flags = HR_OP_CONSTANT,
    FILL(constant_attrs, infer, fill_constant),
};
const hr_op_def hr_op_fill_any_like = {
    .name = "fill_any_like",
    .help = "A tensor of one value, in the shape of X",
    .inputs = "X",
    .flags = HR_OP_CONSTANT,
    FILL(like_attrs, infer_like, fill_constant),
};
const hr_op_def hr_op_uniform_random = {
    .name = "uniform_random",
    .help = "Uniform random numbers",
    .flags = HR_OP_CONSTANT | HR_OP_RANDOM,
    FILL(uniform_attrs, infer, uniform_random),
    HR_ASSUMES({"diag_num", "0"}),
};
const hr_op_def hr_op_gaussian_random = {
    .name = "gaussian_random",
    .help = "Normal random numbers",
    .flags = HR_OP_CONSTANT | HR_OP_RANDOM,
    FILL(gaussian_attrs, infer, gaussian_random),
};

/* ---- Dropout ---- */

typedef struct dropping {
    double dropout_prob;
    bool is_test, fix_seed;
    int64_t seed;
    int dropout_implementation; /* 1 scales up in training */
} dropping;

static hr_status infer_dropout(hr_op *op, hr_tensor *out, hr_error *err)
{
    out[1] = *hr_in(op, 0);
    out[1].dtype = HR_UINT8;
    return hr_infer_same(op, out, err);
}

static void apply_mask(hr_op *op, const uint8_t *mask)
{
    const dropping *s = op->state;
    float kept = (float)(1 - s->dropout_prob), factor = s->is_test ? kept : 1;
    if (s->dropout_implementation) factor = s->is_test || kept == 0 ? 1 : 1 / kept;
    const float *in = hr_in_data(op, 0);
    float *out = hr_out_data(op, 0);
    HR_EACH(i, hr_count(hr_in(op, 0))) out[i] = in[i] * ((float)mask[i] * factor);
}

static hr_status dropout(hr_op *op, hr_error *err)
{
    (void)err;
    const dropping *s = op->state;
    uint8_t *mask = hr_out_data(op, 1);
    hr_rng rng = generator(op, s->fix_seed, s->seed);
    for (int64_t i = 0, count = hr_count(hr_in(op, 0)); i < count; i++)
        mask[i] = s->is_test || hr_rng_uniform(&rng) >= s->dropout_prob;
    apply_mask(op, mask);
    return HR_OK;
}

static hr_status dropout_gradient(hr_op *op, hr_error *err)
{
    if (hr_in(op, 1)->dtype != HR_UINT8) return hr_bad_inputs(op, err, "Mask must be uint8");
    apply_mask(op, hr_in_data(op, 1));
    return HR_OK;
}

static const hr_option dropout_attrs[] = {
    HR_ATTR(dropping, dropout_prob, FLOAT, "The chance that an element becomes 0", .def = "0.5",
            .max = 1),
    HR_ATTR(dropping, is_test, BOOL, "Drop nothing"),
    HR_ATTR(dropping, fix_seed, BOOL, "Drop the same elements in every run, by `seed`"),
    HR_ATTR(dropping, seed, INT, "For fix_seed", .def = "0"),
    HR_ATTR(dropping, dropout_implementation, CHOICE, "When the values are rescaled",
            .def = "downgrade_in_infer", .choices = "downgrade_in_infer|upscale_in_train"),
    {0},
};

const hr_op_def hr_op_dropout = {
    .name = "dropout",
    .help = "Sets random elements to 0",
    .inputs = "X",
    .outputs = "Out=X Mask",
    .attrs = dropout_attrs,
    .state_size = sizeof(dropping),
    .flags = HR_OP_RANDOM,
    .infer = infer_dropout,
    .kernels = {HR_FLOAT_KERNEL(dropout)},
};
const hr_op_def hr_op_dropout_grad = {
    .name = "dropout_grad",
    .inputs = "Out@GRAD Mask:host",
    .outputs = "X@GRAD",
    .attrs = dropout_attrs,
    .state_size = sizeof(dropping),
    .infer = hr_infer_all_same,
    .kernels = {HR_FLOAT_KERNEL(dropout_gradient)},
};
