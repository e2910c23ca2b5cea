/* Says that bytes are text, where their source cannot know, and checks that they are. */
#include "core/step/text.h"
#include "parsers/tensor/transform.h"
#include "parsers/tokenizer/parts/utf8_check.h"

typedef struct text_step {
    hr_utf8_check_kernel *valid_size;
    int input, output;
} text_step;

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    text_step *step = state;
    step->valid_size = hr_utf8_check_select(hr_bind_settings(binder)->cpu);
    hr_status status = hr_bind_input(binder, hr_field_holds_strings, "bytes", &step->input, err);
    if (status) return status;
    const hr_field *field = hr_bind_field(binder, step->input);
    status = hr_bind_output_like(binder, step->input, field, &step->output, err);
    return status ? status : hr_bind_set_text(binder, step->output, true, err);
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const text_step *step = state;
    const hr_field *field = &sample->fields[step->input];
    const hr_value *value = hr_sample_input(sample, step->input);
    const int64_t whole[] = {0, (int64_t)value->size};
    hr_offsets strings =
        field->lod_levels > 1 ? value->inner[field->lod_levels - 2] : (hr_offsets){whole, 2};
    for (size_t i = 0; i + 1 < strings.count; i++) {
        size_t size = (size_t)(strings.items[i + 1] - strings.items[i]);
        if (!size) continue;
        hr_bytes text = {(const uint8_t *)value->data + strings.items[i], size};
        size_t valid = step->valid_size(text);
        if (valid < size)
            return hr_fail(err, HR_EDATA, "'%s' is not UTF-8: byte %zu is 0x%02X", field->name,
                           valid, text.data[valid]);
    }
    hr_pass_on(sample, step->output, step->input);
    return HR_OK;
}

const hr_parser hr_parser_decode_text = {
    .name = "decode_text",
    .help = "Checks that bytes are UTF-8, and marks the field as text, which a Loader gives as str",
    .state_size = sizeof(text_step),
    .keeps_meaning = true,
    .bind = bind,
    .parse = parse,
};
