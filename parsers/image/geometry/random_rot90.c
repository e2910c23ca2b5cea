#include "parsers/image/geometry/moves.h"
#include "parsers/image/warp.h"

static const hr_option options[] = {HR_CHANCE_OPTION("1"), HR_SYNC_OPTION, {0}};

/* Frozen: the draw is the number of anticlockwise turns. */
static hr_status change(const hr_image_step *step, hr_rng *rng, hr_picture *picture, hr_error *err)
{
    (void)step;
    uint64_t turns = hr_rng_below(rng, 4);
    hr_status status = turns % 2 ? hr_picture_transpose(picture, err) : HR_OK;
    if (status) return status;
    if (turns == 1 || turns == 2) hr_picture_turn_upside_down(picture);
    if (turns == 2 || turns == 3) hr_picture_mirror(picture);
    return HR_OK;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    hr_image_step *step = state;
    step->change = change;
    step->takes_rasters = true;
    hr_moves_bind(step, binder, "random_rot90");
    hr_status status = hr_image_bind_input(step, binder, err);
    if (status) return status;
    hr_size size = hr_image_input_size(step);
    if (size.width != size.height) size = (hr_size){HR_VARIES, HR_VARIES};
    return hr_image_bind_output(step, binder, size, err);
}

const hr_parser hr_parser_random_rot90 = {
    .name = "random_rot90",
    .help = "Turns an image by 0, 1, 2 or 3 quarter turns, at random",
    .options = options,
    .bind = bind,
    HR_IMAGE_PARSER(hr_image_step),
};
