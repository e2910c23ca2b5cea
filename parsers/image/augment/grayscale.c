#include "parsers/image/augment/pixels.h"

typedef struct grey_step {
    hr_image_step base;
    int64_t channels;
} grey_step;

static const hr_option options[] = {
    {.name = "channels",
     .help = "Of the result, 1 or 3 (1, but the image's own if p is below 1)",
     .type = HR_OPT_INT,
     .offset = offsetof(grey_step, channels),
     .min = 1,
     .max = 3,
     .flags = HR_POSITIONAL},
    HR_CHANCE_OPTION("1"),
    {0},
};

/* A grey source may have been padded in colour. */
static bool is_grey(const hr_picture *picture)
{
    const uint8_t *fill = picture->view.fill;
    return picture->source->planes == 1 && fill[0] == fill[1] && fill[0] == fill[2];
}

/* A source of one plane fills any number of channels. */
static hr_status change(const hr_image_step *step, hr_rng *rng, hr_picture *picture, hr_error *err)
{
    (void)rng;
    if (!is_grey(picture)) {
        hr_pixels image;
        hr_status status = hr_pixels_of(picture, &image, err);
        if (status) return status;
        uint8_t *grey = hr_arena_alloc(image.arena, hr_pixels_count(&image));
        hr_image_source *source = hr_pixel_source(grey, image.width, image.height, 1, image.arena);
        if (!grey || !source) return hr_no_memory(err);
        hr_luma(&image, 0, hr_pixels_count(&image), grey);
        hr_picture_show(picture, source);
    }
    picture->channels = step->channels;
    return HR_OK;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    grey_step *step = state;
    hr_image_step *base = &step->base;
    base->change = change;
    base->stays_in_place = true;
    base->optional = base->chance < 1;
    if (base->optional) base->rng_id = hr_bind_rng_id(binder);
    hr_status status = hr_image_bind_input(base, binder, err);
    if (status) return status;
    int channels = (int)step->channels;
    if (!channels) channels = base->optional ? base->channels : 1;
    if (channels == 2) return hr_fail(err, HR_EINVAL, "channels must be 1 or 3");
    if (base->optional && channels != base->channels)
        return hr_fail(err, HR_EINVAL, "with p below 1, the number of channels cannot change");
    base->channels = channels;
    if (channels == 3) base->field.rank = 3;
    return hr_image_bind_output(base, binder, hr_image_input_size(base), err);
}

const hr_parser hr_parser_grayscale = {
    .name = "grayscale",
    .help = "Turns an image grey",
    .options = options,
    .bind = bind,
    HR_IMAGE_PARSER(grey_step),
};
