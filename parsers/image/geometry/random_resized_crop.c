#include "parsers/image/draws.h"
#include "parsers/image/step.h"

#include <math.h>

/* Frozen: torchvision's number of tries, after which the crop is centred. */
#define ATTEMPTS 10

typedef struct crop_step {
    hr_image_step base;
    hr_ints size_option;
    hr_box_shapes shapes;
    int interpolation;
    hr_size size;
} crop_step;

static const hr_option options[] = {
    HR_SIZE_OPTION(crop_step, "The side of the result, or [height, width]"),
    {.name = "scale",
     .help = "The least and greatest share of the image's area",
     .type = HR_OPT_FLOATS,
     .offset = offsetof(crop_step, shapes.scale),
     .def = "[0.08, 1]",
     .min = 0,
     .max = 100},
    {.name = "ratio",
     .help = "The least and greatest width over height",
     .type = HR_OPT_FLOATS,
     .offset = offsetof(crop_step, shapes.ratio),
     .def = "[3/4, 4/3]",
     .min = 0.001,
     .max = 1000},
    HR_INTERPOLATION_OPTION(crop_step),
    HR_SYNC_OPTION,
    {0},
};

/* The largest centred window of an allowed ratio. */
static hr_rect fallback_window(const crop_step *step, int width, int height)
{
    double least = step->shapes.ratio.items[0], greatest = step->shapes.ratio.items[1];
    double ratio = (double)width / height;
    int w = ratio > greatest ? HR_MAX((int)nearbyint(height * greatest), 1) : width;
    int h = ratio < least ? HR_MAX((int)nearbyint(width / least), 1) : height;
    return (hr_rect){(width - w) / 2, (height - h) / 2, w, h};
}

/* Frozen: each try draws a box, and the one that fits then draws its top and its left. */
static hr_rect draw_window(const crop_step *step, hr_rng *rng, int width, int height)
{
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        double sides[2];
        hr_draw_box(&step->shapes, rng, (double)width * height, sides);
        double w = sides[0], h = sides[1];
        if (w < 1 || w > width || h < 1 || h > height) continue;
        int top = (int)hr_rng_below(rng, height - (int)h + 1);
        int left = (int)hr_rng_below(rng, width - (int)w + 1);
        return (hr_rect){left, top, (int)w, (int)h};
    }
    return fallback_window(step, width, height);
}

static hr_status change(const hr_image_step *base, hr_rng *rng, hr_picture *picture, hr_error *err)
{
    const crop_step *step = (const crop_step *)base;
    hr_picture_crop(picture,
                    draw_window(step, rng, hr_picture_width(picture), hr_picture_height(picture)));
    return hr_picture_resize(picture, step->size.width, step->size.height,
                             hr_draw_interpolation(step->interpolation, rng), err);
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    crop_step *step = state;
    step->base.change = change;
    step->base.takes_rasters = true;
    hr_image_bind_synced(&step->base, binder, "random_resized_crop");
    hr_status status = hr_image_size_option(step->size_option, &step->size, err);
    if (!status) status = hr_box_shapes_init(&step->shapes, err);
    if (!status) status = hr_image_bind_input(&step->base, binder, err);
    if (status) return status;
    step->base.moves_at_random = true;
    for (size_t i = 0; i < 2; i++) {
        step->base.move_options[i] = step->shapes.scale.items[i];
        step->base.move_options[2 + i] = step->shapes.ratio.items[i];
    }
    hr_image_bind_interpolation(&step->base, binder, &step->interpolation);
    return hr_image_bind_output(&step->base, binder, step->size, err);
}

const hr_parser hr_parser_random_resized_crop = {
    .name = "random_resized_crop",
    .help = "Resizes a window of random area and shape, drawn as torchvision does",
    .options = options,
    .bind = bind,
    HR_IMAGE_PARSER(crop_step),
};
