/* Ops on the sequences of the innermost LoD level, with their gradients. */
#include "ops/common/common.h"

enum { AVERAGE, SUM, SQRT, MAX, FIRST, LAST };

typedef struct sequences {
    int pooltype;
    double pad_value;
    int64_t padded_length;
} sequences;

static hr_offsets offsets_of(const hr_tensor *x)
{
    return x->lod[x->lod_levels - 1];
}

static int64_t width_of(const hr_tensor *x)
{
    return hr_sizes_product(x, 1, x->rank);
}

static hr_status infer_one_per_sequence(hr_op *op, hr_tensor *out, hr_error *err)
{
    *out = *hr_in(op, 0);
    if (!out->lod_levels || !out->rank) return hr_bad_inputs(op, err, "X must have LoD");
    out->shape[0] = hr_is_building(op) ? -1 : (int64_t)offsets_of(out).count - 1;
    out->lod_levels--;
    return HR_OK;
}

static hr_status infer_pool(hr_op *op, hr_tensor *out, hr_error *err)
{
    hr_status status = infer_one_per_sequence(op, out, err);
    out[1] = ((const sequences *)op->state)->pooltype == MAX ? out[0] : hr_vector(HR_INT32, 0);
    out[1].dtype = HR_INT32;
    return status;
}

/* The rows that count, and their weight. */
static float weigh(int type, int64_t *first, int64_t *end)
{
    if (type == FIRST) *end = *first + 1;
    if (type == LAST) *first = *end - 1;
    float length = (float)(*end - *first);
    return type == AVERAGE ? 1 / length : type == SQRT ? 1 / sqrtf(length) : 1;
}

static int64_t largest_row(const float *column, int64_t width, int64_t first, int64_t end)
{
    int64_t best = first;
    for (int64_t row = first + 1; row < end; row++)
        if (column[row * width] > column[best * width]) best = row;
    return best;
}

static hr_status pool(hr_op *op, hr_error *err)
{
    (void)err;
    const sequences *s = op->state;
    const float *x = hr_in_data(op, 0);
    hr_offsets offsets = offsets_of(hr_in(op, 0));
    int64_t width = width_of(hr_in(op, 0));
    float *out = hr_out_data(op, 0);
    int32_t *places = hr_out_data(op, 1);
    for (size_t q = 0; width && q + 1 < offsets.count; q++, out += width) {
        int64_t first = offsets.items[q], end = offsets.items[q + 1];
        HR_EACH(j, width) out[j] = first == end ? (float)s->pad_value : 0;
        for (int64_t j = 0; s->pooltype == MAX && j < width; j++) {
            int64_t best = first == end ? -1 : largest_row(x + j, width, first, end);
            if (best >= 0) out[j] = x[best * width + j];
            *places++ = (int32_t)best;
        }
        if (first == end || s->pooltype == MAX) continue;
        float weight = weigh(s->pooltype, &first, &end);
        for (const float *row = x + first * width; row < x + end * width; row += width) {
            HR_EACH(j, width) out[j] += row[j];
        }
        HR_EACH(j, width) out[j] *= weight;
    }
    return HR_OK;
}

static hr_status pool_gradient(hr_op *op, hr_error *err)
{
    (void)err;
    int type = ((const sequences *)op->state)->pooltype;
    const float *x = hr_in_data(op, 0), *above = hr_in_data(op, 1);
    hr_offsets offsets = offsets_of(hr_in(op, 0));
    int64_t width = width_of(hr_in(op, 0));
    float *dx = memset(hr_out_data(op, 0), 0, hr_tensor_bytes(hr_in(op, 0)));
    for (size_t q = 0; width && q + 1 < offsets.count; q++, above += width) {
        int64_t first = offsets.items[q], end = offsets.items[q + 1];
        if (first == end) continue;
        for (int64_t j = 0; type == MAX && j < width; j++)
            dx[largest_row(x + j, width, first, end) * width + j] = above[j];
        float weight = weigh(type, &first, &end);
        for (float *row = dx + first * width; type != MAX && row < dx + end * width; row += width) {
            HR_EACH(j, width) row[j] = weight * above[j];
        }
    }
    return HR_OK;
}

static hr_status infer_padded(hr_op *op, hr_tensor *out, hr_error *err)
{
    hr_status status = infer_one_per_sequence(op, out, err);
    if (status) return status;
    if (out->rank == HR_MAX_RANK) return hr_bad_inputs(op, err, "X has too many dimensions");
    int64_t length = ((const sequences *)op->state)->padded_length, longest = 0;
    hr_offsets offsets = offsets_of(hr_in(op, 0));
    for (size_t q = 1; q < offsets.count; q++)
        longest = HR_MAX(longest, offsets.items[q] - offsets.items[q - 1]);
    if (length >= 0 && longest > length)
        return hr_fail(err, HR_EDATA, "a sequence of %" PRId64 " is longer than padded_length",
                       longest);
    memmove(out->shape + 2, out->shape + 1, (size_t)(out->rank++ - 1) * sizeof length);
    out->shape[1] = length >= 0 || hr_is_building(op) ? length : longest;
    return HR_OK;
}

static hr_status infer_pad(hr_op *op, hr_tensor *out, hr_error *err)
{
    hr_status status = infer_padded(op, out, err);
    out[1] = hr_vector(HR_INT64, out->shape[0]);
    if (status || hr_count(hr_in(op, 1)) == 1) return status;
    return hr_expect_count(op, 1, width_of(hr_in(op, 0)), err);
}

/* The padding has the type of X, whatever that is. */
static hr_status pad(hr_op *op, hr_error *err)
{
    const hr_tensor *x = hr_in(op, 0), *value = hr_in(op, 1);
    hr_offsets offsets = offsets_of(x);
    size_t size = hr_item_size(x->dtype), row = (size_t)width_of(x) * size;
    size_t piece = (size_t)hr_count(value) * size,
           whole = (size_t)op->out[0]->tensor.shape[1] * row;
    uint8_t *out = hr_out_data(op, 0), *filler = hr_op_scratch(op, piece);
    if (!filler) return hr_no_memory(err);
    hr_cast_elements(filler, x->dtype, value->data, value->dtype, hr_count(value));
    int64_t *lengths = hr_out_data(op, 1);
    for (size_t q = 0; q + 1 < offsets.count; q++, out += whole) {
        lengths[q] = offsets.items[q + 1] - offsets.items[q];
        size_t used = (size_t)lengths[q] * row;
        if (used) memcpy(out, (const uint8_t *)x->data + (size_t)offsets.items[q] * row, used);
        for (; used < whole; used += piece) memcpy(out + used, filler, piece);
    }
    return HR_OK;
}

static hr_status pad_gradient(hr_op *op, hr_error *err)
{
    (void)err;
    hr_offsets offsets = offsets_of(hr_in(op, 0));
    int64_t width = width_of(hr_in(op, 0)), whole = hr_in(op, 1)->shape[1] * width;
    const float *above = hr_in_data(op, 1);
    float *dx = hr_out_data(op, 0);
    for (size_t q = 0; whole && q + 1 < offsets.count; q++, above += whole)
        memcpy(dx + offsets.items[q] * width, above,
               (size_t)((offsets.items[q + 1] - offsets.items[q]) * width) * sizeof *dx);
    return HR_OK;
}

static hr_status infer_pool_gradient(hr_op *op, hr_tensor *out, hr_error *err)
{
    return hr_infer_gradient(op, out, infer_one_per_sequence, err);
}

static hr_status infer_pad_gradient(hr_op *op, hr_tensor *out, hr_error *err)
{
    return hr_infer_gradient(op, out, infer_padded, err);
}

static const hr_option pool_attrs[] = {
    HR_ATTR(sequences, pooltype, CHOICE, "SQRT divides the sum by the root of the length",
            .def = "AVERAGE", .choices = "AVERAGE|SUM|SQRT|MAX|FIRST|LAST"),
    HR_ATTR(sequences, pad_value, FLOAT, "The result for an empty sequence", .def = "0"),
    {0},
};

static const hr_option pad_attrs[] = {
    HR_ATTR(sequences, padded_length, INT, "-1 for the longest of the batch", .def = "-1",
            .min = -1, .max = INT32_MAX),
    {0},
};

#define GRADIENT(table, rule, kernel)                              \
    .inputs = "X Out@GRAD", .outputs = "X@GRAD", .attrs = (table), \
    .state_size = sizeof(sequences), .infer = (rule), .kernels = {HR_FLOAT_KERNEL(kernel)}

const hr_op_def hr_op_sequence_pool = {
    .name = "sequence_pool",
    .help = "One row for each sequence",
    .inputs = "X",
    .outputs = "Out MaxIndex",
    .attrs = pool_attrs,
    .state_size = sizeof(sequences),
    .infer = infer_pool,
    .kernels = {HR_FLOAT_KERNEL(pool)},
};
const hr_op_def hr_op_sequence_pad = {
    .name = "sequence_pad",
    .help = "Sequences as [sequences, length, ...], filled with one value or one row",
    .inputs = "X PadValue",
    .outputs = "Out Length",
    .attrs = pad_attrs,
    .state_size = sizeof(sequences),
    .infer = infer_pad,
    .kernels = {{.run = pad}},
};
const hr_op_def hr_op_sequence_pool_grad = {
    "sequence_pool_grad", GRADIENT(pool_attrs, infer_pool_gradient, pool_gradient)};
const hr_op_def hr_op_sequence_pad_grad = {"sequence_pad_grad",
                                           GRADIENT(pad_attrs, infer_pad_gradient, pad_gradient)};
