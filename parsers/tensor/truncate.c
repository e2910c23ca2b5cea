#include "core/step/text.h"
#include "parsers/tensor/transform.h"

typedef struct truncate_step {
    int64_t length;
    int keep_last;
    int input, output;
} truncate_step;

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    truncate_step *step = state;
    hr_status status = hr_bind_input(binder, hr_field_is_sequence, "ragged", &step->input, err);
    if (status) return status;
    const hr_field *field = hr_bind_field(binder, step->input);
    status = hr_bind_output_like(binder, step->input, field, &step->output, err);
    if (status || !hr_field_is_bytes(field)) return status;
    /* It may cut through a character. */
    return hr_bind_set_text(binder, step->output, false, err);
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const truncate_step *step = state;
    hr_pass_on(sample, step->output, step->input);
    int64_t length = hr_value_length(sample, step->input);
    if (length <= step->length) return HR_OK;

    hr_value *value = &sample->values[step->output];
    int64_t begin = step->keep_last ? length - step->length : 0, end = begin + step->length;
    for (int level = 0; level + 1 < sample->fields[step->output].lod_levels; level++) {
        const int64_t *old = value->inner[level].items;
        size_t count = (size_t)(end - begin) + 1;
        int64_t *offsets = hr_sample_scratch(sample, count * sizeof *offsets);
        if (!offsets) return hr_no_memory(err);
        for (size_t i = 0; i < count; i++) offsets[i] = old[begin + (int64_t)i] - old[begin];
        value->inner[level] = (hr_offsets){offsets, count};
        begin = old[begin];
        end = old[end];
    }
    if (begin) value->data = (const uint8_t *)value->data + value->size / value->shape[0] * begin;
    hr_sample_trim(sample, step->output, end - begin);
    return HR_OK;
}

static const hr_option options[] = {
    {.name = "length",
     .help = "The most steps to keep",
     .type = HR_OPT_INT,
     .offset = offsetof(truncate_step, length),
     .min = 1,
     .max = 0x1p53,
     .flags = HR_POSITIONAL | HR_REQUIRED},
    {.name = "keep",
     .help = "Which end stays",
     .type = HR_OPT_CHOICE,
     .offset = offsetof(truncate_step, keep_last),
     .def = "first",
     .choices = "first|last"},
    {0},
};

const hr_parser hr_parser_truncate = {
    .name = "truncate",
    .help = "Shortens the sequences of a ragged field",
    .options = options,
    .state_size = sizeof(truncate_step),
    .bind = bind,
    .parse = parse,
};
