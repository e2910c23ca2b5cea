#include "parsers/image/step.h"
#include "parsers/image/transform_query.h"

typedef struct keep_step {
    hr_image_step base;
    hr_strings names;
} keep_step;

static const hr_option options[] = {
    {.name = "out",
     .help = "The names of the two fields",
     .type = HR_OPT_STRINGS,
     .offset = offsetof(keep_step, names),
     .def = "[transform, original_size]"},
    {0},
};

static bool fits(const hr_field *field)
{
    return hr_field_is_image(field) || (field->rank == 3 && !field->lod_levels);
}

/* Taking over the conversion to floats lets that write straight into the batch. Returns the size of
 * the image, which matters only then. */
static hr_size absorb_conversion(hr_image_step *step, hr_binder *binder)
{
    const hr_parser *parser;
    const hr_image_step *producer = hr_bind_leading_producer(binder, step->input, &parser);
    if (producer && parser->parse == hr_image_parse) {
        step->absorbed = producer;
        step->conversion = producer->conversion;
        step->channels = producer->channels;
        hr_bind_absorb(binder);
    }
    const int64_t *sides =
        step->field.shape + (step->conversion && step->conversion->channels_first);
    return (hr_size){(int)sides[1], (int)sides[0]};
}

static hr_status bind_image(hr_image_step *step, hr_binder *binder, hr_error *err)
{
    hr_status status = hr_bind_leading_input(binder, fits, "an image", &step->input, err);
    if (status) return status;
    step->field = *hr_bind_field(binder, step->input);
    bool is_image = hr_field_is_image(&step->field) || hr_image_is_raster(binder, step->input);
    if (is_image) status = hr_image_take_input(step, binder, err);
    hr_size size = is_image ? hr_image_input_size(step) : absorb_conversion(step, binder);
    hr_transform_query query;
    if (!status) status = hr_bind_transform(binder, step->input, &query, err);
    if (status) return status;
    step->transform_slot = query.untouched ? -1 : query.slot;
    if (hr_bind_led_group(binder, step->input) < 0)
        status = hr_bind_lead(binder, step->input, &(int){0}, err);
    return status ? status : hr_image_bind_output(step, binder, size, err);
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    keep_step *step = state;
    hr_image_step *base = &step->base;
    if (step->names.count != 2)
        return hr_fail(err, HR_EINVAL, "out takes two names, for the transform and for the size");
    hr_field transform = {step->names.items[0], HR_FLOAT32, 2, {2, 3}, 0};
    hr_field size = {step->names.items[1], HR_INT64, 1, {2}, 0};
    base->passes = base->stays_in_place = true;
    hr_status status = bind_image(base, binder, err);
    if (!status)
        status =
            hr_carriage_add(&base->carriage, binder, base->output, &transform, HR_TRANSFORM, err);
    if (!status)
        status = hr_carriage_add(&base->carriage, binder, base->output, &size, HR_UNCHANGED, err);
    base->has_targets = true;
    return status;
}

const hr_parser hr_parser_keep_transform = {
    .name = "keep_transform",
    .help = "Adds `transform`, from an image's stored pixels to the output's, and `original_size`",
    .options = options,
    .bind = bind,
    HR_IMAGE_PARSER(keep_step),
};
