#include "parsers/tensor/transform.h"

typedef struct reshape {
    hr_ints shape;
    hr_dtype dtype;
    int input, output;
    int free_axis; /* the one written as -1, or -1 */
    size_t unit;   /* the bytes that all other axes span */
} reshape;

static hr_status mismatch(const reshape *step, hr_dtype dtype, size_t bytes, hr_status status,
                          hr_error *err)
{
    hr_shape_string shape = hr_shape_text(step->shape.items, (int)step->shape.count);
    if (step->dtype)
        return hr_fail(err, status, "%zu bytes do not fill %s%s", bytes, hr_dtype_name(dtype),
                       shape.text);
    return hr_fail(err, status, "%zu elements do not fill the shape %s",
                   bytes / hr_item_size(dtype), shape.text);
}

static bool fills(const reshape *step, size_t bytes)
{
    return step->free_axis < 0 ? bytes == step->unit : bytes % step->unit == 0;
}

static hr_status take_shape(reshape *step, hr_field *field, hr_error *err)
{
    if (step->shape.count >= HR_MAX_RANK)
        return hr_fail(err, HR_EINVAL, "a sample has at most %d dimensions", HR_MAX_RANK - 1);
    field->rank = (int)step->shape.count;
    step->free_axis = -1;
    for (int d = 0; d < field->rank; d++) {
        field->shape[d] = step->shape.items[d];
        if (field->shape[d] > 0) continue;
        if (field->shape[d] == 0 || step->free_axis >= 0)
            return hr_fail(err, HR_EINVAL, "sizes must be positive, but for one -1");
        step->free_axis = d;
        field->shape[d] = 1;
    }
    if (!hr_field_is_fixed(field, &step->unit))
        return hr_fail(err, HR_EINVAL, "the shape is too large");
    return HR_OK;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    reshape *step = state;
    hr_status status = hr_bind_input(binder, NULL, "numbers", &step->input, err);
    if (status) return status;
    const hr_field *input = hr_bind_field(binder, step->input);
    if (step->dtype && (input->dtype != HR_UINT8 || step->dtype == HR_BOOL))
        return hr_fail(err, HR_EINVAL, "dtype= reads raw bytes as numbers; to convert %s, use cast",
                       hr_field_text(input).text);
    hr_field field = {.name = input->name, .dtype = step->dtype ? step->dtype : input->dtype};
    status = take_shape(step, &field, err);
    if (status) return status;

    size_t bytes;
    bool fixed = hr_field_is_fixed(input, &bytes);
    if (fixed && !fills(step, bytes)) return mismatch(step, field.dtype, bytes, HR_EINVAL, err);
    if (step->free_axis >= 0)
        field.shape[step->free_axis] = fixed ? (int64_t)(bytes / step->unit) : HR_VARIES;
    field.lod_levels = input->lod_levels && step->free_axis == 0;
    /* Bytes that are read as another type mean something new. */
    if (step->dtype) return hr_bind_output(binder, &field, &step->output, err);
    return hr_bind_output_like(binder, step->input, &field, &step->output, err);
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const reshape *step = state;
    const hr_field *field = &sample->fields[step->output];
    hr_bytes input = hr_sample_bytes(sample, step->input);
    if (!fills(step, input.size)) return mismatch(step, field->dtype, input.size, HR_EDATA, err);
    int64_t shape[HR_MAX_RANK];
    memcpy(shape, field->shape, sizeof shape);
    if (step->free_axis >= 0) shape[step->free_axis] = (int64_t)(input.size / step->unit);
    hr_sample_view(sample, step->output, input.data, shape);
    return HR_OK;
}

static const hr_option options[] = {
    {.name = "shape",
     .help = "Of one sample; one size may be -1, and [] is a scalar",
     .type = HR_OPT_INTS,
     .offset = offsetof(reshape, shape),
     .min = -1,
     .max = 0x1p53,
     .flags = HR_POSITIONAL | HR_REQUIRED | HR_VARIADIC},
    {.name = "dtype",
     .help = "Reads raw bytes as little-endian numbers of this type",
     .type = HR_OPT_DTYPE,
     .offset = offsetof(reshape, dtype)},
    {0},
};

const hr_parser hr_parser_reshape = {
    .name = "reshape",
    .help = "Gives a field another shape; a ragged one stays so only if the shape starts with -1",
    .options = options,
    .state_size = sizeof(reshape),
    .bind = bind,
    .parse = parse,
};
