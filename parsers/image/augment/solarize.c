#include "parsers/image/step.h"

typedef struct solarize_step {
    hr_image_step base;
    int64_t threshold;
} solarize_step;

typedef struct solarize_recolor {
    hr_recolor base;
    uint8_t least;
} solarize_recolor;

static const hr_option options[] = {
    {.name = "threshold",
     .help = "The lowest level that is inverted",
     .type = HR_OPT_INT,
     .offset = offsetof(solarize_step, threshold),
     .def = "128",
     .min = 0,
     .max = 255,
     .flags = HR_POSITIONAL},
    HR_CHANCE_OPTION("0.5"),
    {0},
};

static void apply(const hr_recolor *base, uint8_t *row, size_t pitch, int planes, size_t count)
{
    uint8_t least = ((const solarize_recolor *)base)->least;
    for (int c = 0; c < planes; c++, row += pitch)
        for (size_t x = 0; x < count; x++) row[x] = row[x] < least ? row[x] : (uint8_t)~row[x];
}

static hr_status change(const hr_image_step *base, hr_rng *rng, hr_picture *picture, hr_error *err)
{
    (void)rng;
    solarize_recolor *recolor = hr_arena_alloc(picture->arena, sizeof *recolor);
    if (!recolor) return hr_no_memory(err);
    *recolor = (solarize_recolor){.base.apply = apply,
                                  .least = (uint8_t)((const solarize_step *)base)->threshold};
    return hr_picture_recolor(picture, &recolor->base, err);
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    hr_image_step *step = state;
    step->change = change;
    step->stays_in_place = true;
    step->optional = true;
    step->rng_id = hr_bind_rng_id(binder);
    hr_status status = hr_image_bind_input(step, binder, err);
    if (status) return status;
    step->is_mask = false;
    return hr_image_bind_output(step, binder, hr_image_input_size(step), err);
}

const hr_parser hr_parser_solarize = {
    .name = "solarize",
    .help = "Inverts the levels from a threshold up, as RandomSolarize does",
    .options = options,
    .bind = bind,
    HR_IMAGE_PARSER(solarize_step),
};
