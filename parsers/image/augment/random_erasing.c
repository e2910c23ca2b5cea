/* It usually follows normalize, so it takes floats too, and stands outside the runs that fuse. */
#include "core/base/half.h"
#include "core/random/noise.h"
#include "parsers/image/augment/pixels.h"
#include "parsers/image/draws.h"
#include "parsers/image/step.h"

/* Frozen: torchvision's number of tries, after which nothing is erased. */
#define ATTEMPTS 10

typedef struct erase_step {
    double chance;
    hr_box_shapes shapes;
    hr_floats value;
    bool noise;
    int rng_id, input, output;
    hr_dtype dtype;
    int channels;
    bool channels_first;
} erase_step;

static const hr_option options[] = {
    {.name = "p",
     .help = "The probability of erasing",
     .type = HR_OPT_FLOAT,
     .offset = offsetof(erase_step, chance),
     .def = "0.5",
     .min = 0,
     .max = 1,
     .flags = HR_POSITIONAL},
    {.name = "scale",
     .help = "The least and greatest share of the image's area",
     .type = HR_OPT_FLOATS,
     .offset = offsetof(erase_step, shapes.scale),
     .def = "[0.02, 0.33]",
     .min = 0,
     .max = 1},
    {.name = "ratio",
     .help = "The least and greatest height over width",
     .type = HR_OPT_FLOATS,
     .offset = offsetof(erase_step, shapes.ratio),
     .def = "[0.3, 3.3]",
     .min = 0.001,
     .max = 1000},
    {.name = "value",
     .help = "What to put there: one number, or one per channel",
     .type = HR_OPT_FLOATS,
     .offset = offsetof(erase_step, value),
     .def = "0",
     .min = -65504,
     .max = 65504},
    {.name = "noise",
     .help = "Put noise there instead: about standard normal in floats, uniform in bytes",
     .type = HR_OPT_BOOL,
     .offset = offsetof(erase_step, noise),
     .def = "false"},
    {0},
};

/* Empty if no attempt fits. Frozen: the top is drawn before the left. */
static hr_rect draw_window(const erase_step *step, hr_rng *rng, int width, int height)
{
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        double sides[2];
        hr_draw_box(&step->shapes, rng, (double)width * height, sides);
        if (sides[0] >= height || sides[1] >= width) continue;
        int h = (int)sides[0], w = (int)sides[1];
        int top = (int)hr_rng_below(rng, height - h + 1);
        int left = (int)hr_rng_below(rng, width - w + 1);
        return (hr_rect){left, top, w, h};
    }
    return (hr_rect){0};
}

/* Frozen: one draw for each element, channel by channel and row by row. */
static float draw_noise(hr_dtype dtype, hr_rng *rng)
{
    return dtype == HR_UINT8 ? (float)(hr_rng_next(rng) & 0xFF) : hr_rng_noise(rng);
}

static void store(void *data, size_t at, hr_dtype dtype, float value)
{
    if (dtype == HR_FLOAT32)
        ((float *)data)[at] = value;
    else if (dtype == HR_UINT8)
        ((uint8_t *)data)[at] = (uint8_t)value;
    else
        ((uint16_t *)data)[at] = dtype == HR_FLOAT16 ? hr_to_float16(value) : hr_to_bfloat16(value);
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const erase_step *step = state;
    const hr_value *input = hr_sample_input(sample, step->input);
    const int64_t shape[HR_MAX_RANK] = {input->shape[0], input->shape[1], input->shape[2]};
    void *data = hr_sample_output(sample, step->output, shape);
    if (!data) return hr_no_memory(err);
    memcpy(data, input->data, input->size);
    hr_rng rng = hr_sample_rng(sample, step->rng_id);
    if (hr_rng_uniform(&rng) >= step->chance) return HR_OK;

    size_t height = shape[step->channels_first], width = shape[step->channels_first + 1];
    hr_rect w =
        draw_window(step, &rng, (int)HR_MIN(width, HR_MAX_SIDE), (int)HR_MIN(height, HR_MAX_SIDE));
    size_t per_pixel = step->channels_first ? 1 : step->channels;
    size_t per_channel = step->channels_first ? width * height : 1;
    for (int c = 0; c < step->channels; c++) {
        float value = (float)step->value.items[c % step->value.count];
        for (int y = w.y; y < w.y + w.height; y++)
            for (int x = w.x; x < w.x + w.width; x++)
                store(data, c * per_channel + (y * width + x) * per_pixel, step->dtype,
                      step->noise ? draw_noise(step->dtype, &rng) : value);
    }
    return HR_OK;
}

static bool fits(const hr_field *field)
{
    hr_dtype type = field->dtype;
    return (type == HR_UINT8 || type == HR_FLOAT32 || type == HR_FLOAT16 || type == HR_BFLOAT16) &&
           !field->lod_levels && hr_has_channels(field);
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    erase_step *step = state;
    step->rng_id = hr_bind_rng_id(binder);
    hr_status status = hr_box_shapes_init(&step->shapes, err);
    if (!status)
        status = hr_bind_input(binder, fits, "an image [C,H,W] or [H,W,C] of bytes or floats",
                               &step->input, err);
    if (status) return status;
    const hr_field *field = hr_bind_field(binder, step->input);
    step->dtype = field->dtype;
    step->channels_first = hr_is_channels_first(field);
    step->channels = (int)field->shape[step->channels_first ? 0 : 2];
    for (size_t c = 0; step->dtype == HR_UINT8 && c < step->value.count; c++)
        if (step->value.items[c] < 0 || step->value.items[c] > 255)
            return hr_fail(err, HR_EINVAL, "value must be 0 to 255 for an image of bytes");
    status = hr_image_check_count("value", step->value.count, step->channels, err);
    return status ? status : hr_bind_output(binder, field, &step->output, err);
}

const hr_parser hr_parser_random_erasing = {
    .name = "random_erasing",
    .help = "Blanks a window of random place, area and shape",
    .options = options,
    .state_size = sizeof(erase_step),
    .elementwise = true,
    .bind = bind,
    .parse = parse,
};
