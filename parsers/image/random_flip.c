#include "parsers/image/step.h"

typedef struct flip_step {
    hr_image_step base;
    double probability;
    int place;
} flip_step;

static const hr_option options[] = {
    {.name = "p",
     .help = "The probability of flipping",
     .type = HR_OPT_FLOAT,
     .offset = offsetof(flip_step, probability),
     .def = "0.5",
     .min = 0,
     .max = 1,
     .flags = HR_POSITIONAL},
    {0},
};

static hr_status change(const hr_image_step *base, const hr_sample *sample, hr_picture *picture,
                        hr_error *err)
{
    (void)err;
    const flip_step *step = (const flip_step *)base;
    hr_rng rng = hr_sample_rng(sample, step->place);
    if (hr_rng_uniform(&rng) < step->probability) hr_picture_mirror(picture);
    return HR_OK;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    flip_step *step = state;
    step->base.change = change;
    step->place = hr_bind_place(binder);
    hr_status status = hr_image_bind_input(&step->base, binder, err);
    if (status) return status;
    return hr_image_bind_output(&step->base, binder, hr_image_input_size(&step->base), err);
}

const hr_parser hr_parser_random_flip = {
    .name = "random_flip",
    .help = "Mirrors an image from left to right, at random",
    .options = options,
    .bind = bind,
    HR_IMAGE_PARSER(flip_step),
};
