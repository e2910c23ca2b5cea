#include "parsers/tensor/cast.h"

#include "parsers/tensor/transform.h"

#include <float.h>

/* If a device takes the conversion over, the step is left with a copy of the bytes. */
static hr_status defer_to_device(hr_conversion *conversion, hr_binder *binder, hr_error *err)
{
    if (conversion->from != HR_UINT8) return HR_OK;
    void *table;
    hr_status status = hr_bind_defer(binder, conversion->to, 1, false, &table, err);
    if (!table) return status;
    hr_convert_select(conversion, hr_bind_settings(binder)->cpu)(conversion, table,
                                                                 hr_every_byte().at, 256);
    *conversion = hr_cast_conversion(HR_UINT8, HR_UINT8);
    return HR_OK;
}

static hr_status bind_output(hr_convert_step *step, hr_binder *binder, hr_error *err)
{
    hr_field field = *hr_bind_field(binder, step->input);
    const hr_parser *parser = NULL;
    const hr_convert_step *before = hr_bind_producer(binder, step->input, &parser);
    if (before && (parser == &hr_parser_cast || parser == &hr_parser_scale) &&
        hr_conversion_join(&before->conversion, &step->conversion)) {
        step->input = before->input;
        hr_bind_absorb(binder);
    }
    hr_status status = defer_to_device(&step->conversion, binder, err);
    if (status) return status;
    field.dtype = step->conversion.to;
    step->kernel = hr_convert_select(&step->conversion, hr_bind_settings(binder)->cpu);
    return hr_bind_output_like(binder, step->input, &field, &step->output, err);
}

static hr_status bind_cast(void *state, hr_binder *binder, hr_error *err)
{
    hr_convert_step *step = state;
    hr_status status = hr_bind_input(binder, NULL, "numbers", &step->input, err);
    if (status) return status;
    step->conversion = hr_cast_conversion(hr_bind_field(binder, step->input)->dtype, step->dtype);
    return bind_output(step, binder, err);
}

static hr_status bind_scale(void *state, hr_binder *binder, hr_error *err)
{
    hr_convert_step *step = state;
    hr_status status = hr_bind_input(binder, NULL, "numbers", &step->input, err);
    if (status) return status;
    hr_dtype from = hr_bind_field(binder, step->input)->dtype;
    step->conversion = hr_scale_conversion(from, step->factor, step->offset);
    return bind_output(step, binder, err);
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const hr_convert_step *step = state;
    void *output = hr_output_like(sample, step->output, step->input);
    if (!output) return hr_no_memory(err);
    step->kernel(&step->conversion, output, hr_sample_input(sample, step->input)->data,
                 hr_value_count(sample, step->input));
    return HR_OK;
}

static const hr_option cast_options[] = {
    {.name = "dtype",
     .help = "The new type. Integers saturate, lose any fraction, and take NaN as 0",
     .type = HR_OPT_DTYPE,
     .offset = offsetof(hr_convert_step, dtype),
     .flags = HR_POSITIONAL | HR_REQUIRED},
    {0},
};

const hr_parser hr_parser_cast = {
    .name = "cast",
    .help = "Converts a field to another type",
    .options = cast_options,
    .state_size = sizeof(hr_convert_step),
    .elementwise = true,
    .keeps_meaning = true,
    .bind = bind_cast,
    .parse = parse,
};

static const hr_option scale_options[] = {
    {.name = "factor",
     .help = "Multiplies every element; may be a fraction, such as 1/255",
     .type = HR_OPT_FLOAT,
     .offset = offsetof(hr_convert_step, factor),
     .min = -FLT_MAX,
     .max = FLT_MAX,
     .flags = HR_POSITIONAL | HR_REQUIRED},
    {.name = "offset",
     .help = "Is added to the product",
     .type = HR_OPT_FLOAT,
     .offset = offsetof(hr_convert_step, offset),
     .def = "0",
     .min = -FLT_MAX,
     .max = FLT_MAX,
     .flags = HR_POSITIONAL},
    {0},
};

const hr_parser hr_parser_scale = {
    .name = "scale",
    .help = "Computes x * factor + offset; integers become float32",
    .options = scale_options,
    .state_size = sizeof(hr_convert_step),
    .elementwise = true,
    .bind = bind_scale,
    .parse = parse,
};
