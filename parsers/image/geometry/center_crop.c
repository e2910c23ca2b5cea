#include "parsers/image/geometry/fill.h"

typedef struct crop_step {
    hr_image_step base;
    hr_ints size_option;
    hr_fill fill;
    hr_size size;
} crop_step;

static const hr_option options[] = {
    HR_SIZE_OPTION(crop_step, "The side, or [height, width]"),
    HR_FILL_OPTION(crop_step, "0"),
    {0},
};

/* As in torchvision: half of what is cut rounds to even, and half of the padding rounds down. */
static int centred(int size, int kept)
{
    int spare = size - kept, half = spare / 2;
    return spare > 0 ? half + (spare & half & 1) : half;
}

static hr_status change(const hr_image_step *base, hr_rng *rng, hr_picture *picture, hr_error *err)
{
    (void)rng;
    const crop_step *step = (const crop_step *)base;
    hr_size size = step->size;
    hr_rect window = {centred(hr_picture_width(picture), size.width),
                      centred(hr_picture_height(picture), size.height), size.width, size.height};
    return hr_picture_pad(picture, window, step->fill.levels, err);
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    crop_step *step = state;
    step->base.change = change;
    step->base.shown = hr_image_middle_shown;
    step->base.takes_rasters = true;
    hr_status status = hr_image_size_option(step->size_option, &step->size, err);
    if (!status) status = hr_image_bind_input(&step->base, binder, err);
    if (!status) status = hr_fill_bind(&step->fill, &step->base, err);
    return status ? status : hr_image_bind_output(&step->base, binder, step->size, err);
}

const hr_parser hr_parser_center_crop = {
    .name = "center_crop",
    .help = "Keeps the middle of an image; a smaller one is padded",
    .options = options,
    .bind = bind,
    HR_IMAGE_PARSER(crop_step),
};
