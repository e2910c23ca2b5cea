#include "parsers/image/geometry/fill.h"

typedef struct crop_step {
    hr_image_step base;
    hr_ints size_option;
    int64_t padding;
    bool pad_if_needed;
    hr_fill fill;
    hr_size size;
} crop_step;

static const hr_option options[] = {
    HR_SIZE_OPTION(crop_step, "The side, or [height, width]"),
    {.name = "padding",
     .help = "Pixels to add on every side first",
     .type = HR_OPT_INT,
     .offset = offsetof(crop_step, padding),
     .def = "0",
     .min = 0,
     .max = 65535},
    {.name = "pad_if_needed",
     .help = "Pad an image that is too small, instead of refusing it",
     .type = HR_OPT_BOOL,
     .offset = offsetof(crop_step, pad_if_needed),
     .def = "false"},
    HR_FILL_OPTION(crop_step, "0"),
    HR_SYNC_OPTION,
    {0},
};

static int draw_start(const crop_step *step, hr_rng *rng, int size, int kept)
{
    int padding = (int)step->padding;
    padding += HR_MAX(kept - (size + 2 * padding), 0);
    return (int)hr_rng_below(rng, size + 2 * padding - kept + 1) - padding;
}

static hr_status change(const hr_image_step *base, hr_rng *rng, hr_picture *picture, hr_error *err)
{
    const crop_step *step = (const crop_step *)base;
    int width = hr_picture_width(picture), height = hr_picture_height(picture);
    hr_size kept = step->size;
    if (!step->pad_if_needed &&
        (width + 2 * step->padding < kept.width || height + 2 * step->padding < kept.height))
        return hr_fail(err, HR_EDATA,
                       "an image of %d x %d pixels is too small for a random_crop of %d x %d; "
                       "resize it first, or set pad_if_needed=true",
                       width, height, kept.width, kept.height);
    /* Frozen: the top is drawn before the left. */
    int top = draw_start(step, rng, height, kept.height);
    int left = draw_start(step, rng, width, kept.width);
    return hr_picture_pad(picture, (hr_rect){left, top, kept.width, kept.height}, step->fill.levels,
                          err);
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    crop_step *step = state;
    step->base.change = change;
    step->base.shown = hr_image_middle_shown;
    step->base.takes_rasters = true;
    hr_image_bind_synced(&step->base, binder, "random_crop");
    hr_status status = hr_image_size_option(step->size_option, &step->size, err);
    if (!status) status = hr_image_bind_input(&step->base, binder, err);
    if (!status) status = hr_fill_bind(&step->fill, &step->base, err);
    if (status) return status;
    step->base.moves_at_random = true;
    step->base.move_options[0] = step->size.width;
    step->base.move_options[1] = step->size.height;
    step->base.move_options[2] = (double)step->padding;
    return hr_image_bind_output(&step->base, binder, step->size, err);
}

const hr_parser hr_parser_random_crop = {
    .name = "random_crop",
    .help = "Keeps a window of an image, at a random place",
    .options = options,
    .bind = bind,
    HR_IMAGE_PARSER(crop_step),
};
