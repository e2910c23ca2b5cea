#include "parsers/image/augment/hsv.h"
#include "parsers/image/draws.h"
#include "parsers/image/step.h"

typedef struct hsv_step {
    hr_image_step base;
    double hue, saturation, value;
    hr_scale_hsv_fn scale;
} hsv_step;

typedef struct hsv_recolor {
    hr_recolor base;
    hr_scale_hsv_fn scale;
    hr_hsv_gains gains;
} hsv_recolor;

#define GAIN_OPTION(property, fallback)                                                          \
    {                                                                                            \
        .name = #property, .help = "How far the gain on it may be from 1", .type = HR_OPT_FLOAT, \
        .offset = offsetof(hsv_step, property), .def = (fallback), .min = 0, .max = 1,           \
        .flags = HR_POSITIONAL                                                                   \
    }

static const hr_option options[] = {
    GAIN_OPTION(hue, "0.015"),
    GAIN_OPTION(saturation, "0.7"),
    GAIN_OPTION(value, "0.4"),
    HR_CHANCE_OPTION("1"),
    {0},
};

static void apply(const hr_recolor *base, uint8_t *row, size_t pitch, int planes, size_t count)
{
    const hsv_recolor *recolor = (const hsv_recolor *)base;
    recolor->scale(row, planes == 3 ? pitch : 0, count, recolor->gains);
}

static uint16_t draw_gain(hr_rng *rng, double reach)
{
    double gain = hr_draw_between(rng, 1 - reach, 1 + reach) * (1 << HR_GAIN_BITS);
    return (uint16_t)HR_MIN(gain, UINT16_MAX);
}

/* Frozen: the order of the three draws. */
static hr_status change(const hr_image_step *base, hr_rng *rng, hr_picture *picture, hr_error *err)
{
    const hsv_step *step = (const hsv_step *)base;
    hsv_recolor *recolor = hr_arena_alloc(picture->arena, sizeof *recolor);
    if (!recolor) return hr_no_memory(err);
    *recolor = (hsv_recolor){.base.apply = apply, .scale = step->scale};
    recolor->gains.hue = draw_gain(rng, step->hue);
    recolor->gains.saturation = draw_gain(rng, step->saturation);
    recolor->gains.value = draw_gain(rng, step->value);
    return hr_picture_recolor(picture, &recolor->base, err);
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    hsv_step *step = state;
    step->scale = hr_choose_scale_hsv(hr_bind_settings(binder)->cpu);
    step->base.change = change;
    step->base.stays_in_place = true;
    step->base.optional = true;
    step->base.rng_id = hr_bind_rng_id(binder);
    hr_status status = hr_image_bind_input(&step->base, binder, err);
    if (status) return status;
    step->base.is_mask = false;
    return hr_image_bind_output(&step->base, binder, hr_image_input_size(&step->base), err);
}

const hr_parser hr_parser_hsv_jitter = {
    .name = "hsv_jitter",
    .help = "Multiplies hue, saturation and value by random gains, as YOLO trainers do",
    .options = options,
    .bind = bind,
    HR_IMAGE_PARSER(hsv_step),
};
