#include "parsers/image/step.h"

static const hr_option options[] = {HR_CHANCE_OPTION("0.5"), HR_SYNC_OPTION, {0}};

static hr_status change(const hr_image_step *step, hr_rng *rng, hr_picture *picture, hr_error *err)
{
    (void)step, (void)rng, (void)err;
    hr_picture_mirror(picture);
    return HR_OK;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    hr_image_step *step = state;
    step->change = change;
    step->optional = true;
    step->moves_at_random = step->chance > 0;
    hr_image_bind_synced(step, binder, "random_flip");
    return hr_image_bind_same_size(step, binder, err);
}

const hr_parser hr_parser_random_flip = {
    .name = "random_flip",
    .help = "Mirrors an image from left to right, at random",
    .options = options,
    .bind = bind,
    HR_IMAGE_PARSER(hr_image_step),
};
