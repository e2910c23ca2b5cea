#include "parsers/tensor/transform.h"

typedef struct pad_sequence {
    int64_t length;
    double value;
    int before;
    int input, output, lengths;
    uint64_t padding; /* `value` in the field's type */
} pad_sequence;

static bool is_flat_sequence(const hr_field *field)
{
    return field->lod_levels == 1;
}

static hr_status take_padding(pad_sequence *step, hr_dtype dtype, hr_error *err)
{
    hr_store_number(dtype, step->value, &step->padding);
    if (hr_dtype_is_float(dtype) || hr_load_number(dtype, &step->padding) == step->value)
        return HR_OK;
    return hr_fail(err, HR_EINVAL, "value=%.15g does not fit %s", step->value,
                   hr_dtype_name(dtype));
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    pad_sequence *step = state;
    hr_status status =
        hr_bind_input(binder, is_flat_sequence, "ragged, with one level", &step->input, err);
    if (status) return status;
    hr_field field = *hr_bind_field(binder, step->input);
    status = take_padding(step, field.dtype, err);
    if (status) return status;
    if (step->length) field.lod_levels = 0, field.shape[0] = step->length;
    if (!step->length && step->before) return hr_fail(err, HR_EINVAL, "side=left needs a length");
    status = hr_bind_output_like(binder, step->input, &field, &step->output, err);
    if (status) return status;
    if (!step->length) hr_bind_pad(binder, step->output, &step->padding);
    const char *name = hr_bind_field(binder, step->output)->name;
    field = hr_scalar_field(hr_arena_printf(hr_bind_arena(binder), "%s_length", name), HR_INT64);
    return field.name ? hr_bind_output(binder, &field, &step->lengths, err) : hr_no_memory(err);
}

static void fill(uint8_t *output, size_t size, uint64_t item, size_t item_size)
{
    for (size_t have = item_size; have < 8; have *= 2) item |= item << have * 8;
    size_t whole = size / 8 * 8;
    for (size_t i = 0; i < whole; i += 8) hr_store_le64(output + i, item);
    memcpy(output + whole, &item, size - whole);
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const pad_sequence *step = state;
    const hr_value *input = hr_sample_input(sample, step->input);
    int64_t *length = hr_sample_output(sample, step->lengths, NULL);
    if (!length) return hr_no_memory(err);
    *length = input->shape[0];
    if (!step->length) {
        hr_pass_on(sample, step->output, step->input);
        return HR_OK;
    }
    if (input->shape[0] > step->length)
        return hr_fail(err, HR_EDATA, "the sequence has %lld steps; put truncate(%lld) before",
                       (long long)input->shape[0], (long long)step->length);
    int64_t shape[HR_MAX_RANK];
    memcpy(shape, input->shape, sizeof shape);
    shape[0] = step->length;
    uint8_t *output = hr_sample_output(sample, step->output, shape);
    if (!output) return hr_no_memory(err);
    size_t gap = sample->values[step->output].size - input->size;
    if (input->size) memcpy(output + (step->before ? gap : 0), input->data, input->size);
    fill(output + (step->before ? 0 : input->size), gap, step->padding,
         hr_item_size(sample->fields[step->output].dtype));
    return HR_OK;
}

static const hr_option options[] = {
    {.name = "length",
     .help = "Of every padded sequence (the longest in its batch)",
     .type = HR_OPT_INT,
     .offset = offsetof(pad_sequence, length),
     .min = 1,
     .max = 1 << 30,
     .flags = HR_POSITIONAL},
    {.name = "value",
     .help = "What to pad with",
     .type = HR_OPT_FLOAT,
     .offset = offsetof(pad_sequence, value),
     .def = "0"},
    {.name = "side",
     .help = "Where the padding goes",
     .type = HR_OPT_CHOICE,
     .offset = offsetof(pad_sequence, before),
     .def = "right",
     .choices = "right|left"},
    {0},
};

const hr_parser hr_parser_pad_sequence = {
    .name = "pad_sequence",
    .help = "Pads a ragged field so that it can be stacked, and adds NAME_length",
    .options = options,
    .state_size = sizeof(pad_sequence),
    .bind = bind,
    .parse = parse,
};
