#include "parsers/image/step.h"

typedef struct flip_step {
    hr_image_step base;
    int axis;
} flip_step;

enum { HORIZONTAL, VERTICAL };

static const hr_option options[] = {
    HR_CHANCE_OPTION("0.5"),
    {.name = "axis",
     .help = "horizontal swaps left and right, and vertical swaps top and bottom",
     .type = HR_OPT_CHOICE,
     .offset = offsetof(flip_step, axis),
     .def = "horizontal",
     .choices = "horizontal|vertical"},
    HR_SYNC_OPTION,
    {0},
};

static hr_status change(const hr_image_step *base, hr_rng *rng, hr_picture *picture, hr_error *err)
{
    (void)rng, (void)err;
    if (((const flip_step *)base)->axis == VERTICAL)
        hr_picture_turn_upside_down(picture);
    else
        hr_picture_mirror(picture);
    return HR_OK;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    flip_step *step = state;
    step->base.change = change;
    step->base.takes_rasters = true;
    step->base.optional = true;
    step->base.moves_at_random = step->base.chance > 0;
    step->base.move_options[0] = step->axis;
    /* The two axes draw apart, even under one `sync` name. */
    hr_image_bind_synced(&step->base, binder,
                         step->axis == VERTICAL ? "vertical random_flip" : "random_flip");
    return hr_image_bind_same_size(&step->base, binder, err);
}

const hr_parser hr_parser_random_flip = {
    .name = "random_flip",
    .help = "Mirrors an image from left to right, or from top to bottom, at random",
    .options = options,
    .bind = bind,
    HR_IMAGE_PARSER(flip_step),
};
