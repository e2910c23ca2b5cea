/* random_size_crop: the crop of DETR's recipe. It can resize first, since that recipe does both or
 * neither. */
#include "parsers/image/geometry/moves.h"
#include "parsers/image/geometry/sizes.h"

typedef struct crop_step {
    hr_image_step base;
    int64_t least, greatest;
    hr_ints sides;
    hr_size_limits limits;
    int interpolation;
} crop_step;

static const hr_option options[] = {
    {.name = "min_size",
     .help = "The least width and height; a shorter side is kept whole",
     .type = HR_OPT_INT,
     .offset = offsetof(crop_step, least),
     .min = 1,
     .max = 65535,
     .flags = HR_POSITIONAL | HR_REQUIRED},
    {.name = "max_size",
     .help = "The greatest width and height",
     .type = HR_OPT_INT,
     .offset = offsetof(crop_step, greatest),
     .min = 1,
     .max = 65535,
     .flags = HR_POSITIONAL | HR_REQUIRED},
    {.name = "resize",
     .help = "Shorter sides, to one of which the image is resized first",
     .type = HR_OPT_INTS,
     .offset = offsetof(crop_step, sides),
     .min = 1,
     .max = 65535},
    HR_INTERPOLATION_OPTION(crop_step),
    HR_CHANCE_OPTION("1"),
    HR_SYNC_OPTION,
    {0},
};

static int draw_side(const crop_step *step, hr_rng *rng, int side)
{
    int64_t least = HR_MIN(step->least, side), greatest = HR_MIN(step->greatest, side);
    return (int)(least + (int64_t)hr_rng_below(rng, greatest - least + 1));
}

/* Frozen: it draws the shorter side if it resizes, the width, height, top and left, and then the
 * filter if that is random. */
static hr_status change(const hr_image_step *base, hr_rng *rng, hr_picture *picture, hr_error *err)
{
    const crop_step *step = (const crop_step *)base;
    hr_size from = {hr_picture_width(picture), hr_picture_height(picture)}, size = from;
    hr_status status = HR_OK;
    if (step->sides.count)
        status = hr_size_with_shorter_side(&step->limits, from, hr_draw_one_of(rng, step->sides),
                                           &size, err);
    if (status) return status;
    hr_rect window;
    window.width = draw_side(step, rng, size.width);
    window.height = draw_side(step, rng, size.height);
    window.y = (int)hr_rng_below(rng, size.height - window.height + 1);
    window.x = (int)hr_rng_below(rng, size.width - window.width + 1);
    status = hr_picture_resize(picture, size.width, size.height,
                               hr_draw_interpolation(step->interpolation, rng), err);
    if (!status) hr_picture_crop(picture, window);
    return status;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    crop_step *step = state;
    if (step->greatest < step->least)
        return hr_fail(err, HR_EINVAL, "max_size is less than min_size");
    step->base.change = change;
    step->base.takes_rasters = true;
    hr_moves_bind(&step->base, binder, "random_size_crop");
    /* Only the window is ever computed, so no sliver is too large. */
    step->limits = (hr_size_limits){.max_size = HR_MAX_SIDE, .max_pixels = INT64_MAX};
    hr_status status = hr_image_bind_input(&step->base, binder, err);
    if (status) return status;
    hr_moves_depend_on(&step->base, (double)step->least);
    hr_moves_depend_on(&step->base, (double)step->greatest);
    for (size_t i = 0; i < step->sides.count; i++)
        hr_moves_depend_on(&step->base, (double)step->sides.items[i]);
    hr_image_bind_interpolation(&step->base, binder, &step->interpolation);
    return hr_image_bind_output(&step->base, binder, (hr_size){HR_VARIES, HR_VARIES}, err);
}

const hr_parser hr_parser_random_size_crop = {
    .name = "random_size_crop",
    .help = "Keeps a window of random width, height and place, as DETR's recipe does",
    .options = options,
    .bind = bind,
    HR_IMAGE_PARSER(crop_step),
};
