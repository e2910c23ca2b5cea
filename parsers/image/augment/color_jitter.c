#include "parsers/image/augment/pixels.h"
#include "parsers/image/draws.h"

/* Frozen: draws pick the properties by these numbers. */
enum { BRIGHTNESS, CONTRAST, SATURATION, HUE, PROPERTIES };

typedef struct jitter_step {
    hr_image_step base;
    hr_floats given[PROPERTIES];
    double least[PROPERTIES], greatest[PROPERTIES];
} jitter_step;

#define AMOUNT_OPTION(property, option_name, text, lowest, highest)                    \
    {                                                                                  \
        .name = (option_name), .help = (text), .type = HR_OPT_FLOATS,                  \
        .offset = offsetof(jitter_step, given[property]), .def = "0", .min = (lowest), \
        .max = (highest), .flags = HR_POSITIONAL                                       \
    }
#define FACTOR_HELP "How far the factor may be from 1, or [least, greatest]"

static const hr_option options[] = {
    AMOUNT_OPTION(BRIGHTNESS, "brightness", FACTOR_HELP, 0, 99),
    AMOUNT_OPTION(CONTRAST, "contrast", FACTOR_HELP, 0, 99),
    AMOUNT_OPTION(SATURATION, "saturation", FACTOR_HELP, 0, 99),
    AMOUNT_OPTION(HUE, "hue", "How far it may move, in turns, or [least, greatest]", -0.5, 0.5),
    HR_CHANCE_OPTION("1"),
    {0},
};

static double neutral(int property)
{
    return property == HUE ? 0 : 1;
}

static hr_status change(const hr_image_step *base, hr_rng *rng, hr_picture *picture, hr_error *err)
{
    static void (*const adjust[PROPERTIES])(const hr_pixels *, double) = {
        hr_adjust_brightness, hr_adjust_contrast, hr_adjust_saturation, hr_adjust_hue};
    const jitter_step *step = (const jitter_step *)base;
    hr_pixels image;
    hr_status status = hr_pixels_of(picture, &image, err);
    int waiting[] = {BRIGHTNESS, CONTRAST, SATURATION, HUE};
    /* Frozen: each turn draws one of those that wait, and then its amount, even a neutral one. */
    for (int left = PROPERTIES; !status && left > 0; left--) {
        uint64_t pick = hr_rng_below(rng, left);
        int property = waiting[pick];
        waiting[pick] = waiting[left - 1];
        double amount = hr_draw_between(rng, step->least[property], step->greatest[property]);
        if (amount != neutral(property)) adjust[property](&image, amount);
    }
    return status;
}

static hr_status read_range(jitter_step *step, int property, hr_error *err)
{
    hr_floats given = step->given[property];
    if (given.count == 1 && given.items[0] >= 0) {
        step->least[property] = HR_MAX(neutral(property) - given.items[0], options[property].min);
        step->greatest[property] = neutral(property) + given.items[0];
        return HR_OK;
    }
    hr_status status = hr_check_range(options[property].name, given, err);
    if (status) return status;
    step->least[property] = given.items[0];
    step->greatest[property] = given.items[1];
    return HR_OK;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    jitter_step *step = state;
    step->base.change = change;
    step->base.stays_in_place = true;
    step->base.optional = true;
    step->base.rng_id = hr_bind_rng_id(binder);
    hr_status status = HR_OK;
    for (int property = 0; !status && property < PROPERTIES; property++)
        status = read_range(step, property, err);
    if (!status) status = hr_image_bind_input(&step->base, binder, err);
    if (status) return status;
    step->base.is_mask = false;
    return hr_image_bind_output(&step->base, binder, hr_image_input_size(&step->base), err);
}

const hr_parser hr_parser_color_jitter = {
    .name = "color_jitter",
    .help = "Changes brightness, contrast, saturation and hue by random amounts, in random order",
    .options = options,
    .bind = bind,
    HR_IMAGE_PARSER(jitter_step),
};
