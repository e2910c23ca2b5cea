#include "parsers/image/step.h"

#include <math.h>

#define ATTEMPTS 10
#define RATIO_BITS 24

typedef struct crop_step {
    hr_image_step base;
    hr_ints size_option;
    hr_floats scale, ratio;
    int interpolation;
    hr_size size;
    int place;
    double roots[RATIO_BITS]; /* the 2nd, 4th, 8th... of the greatest ratio over the least */
} crop_step;

static const hr_option options[] = {
    HR_SIZE_OPTION(crop_step, "The side of the result, or [height, width]"),
    {.name = "scale",
     .help = "The least and greatest share of the image's area",
     .type = HR_OPT_FLOATS,
     .offset = offsetof(crop_step, scale),
     .def = "[0.08, 1]",
     .min = 0,
     .max = 100},
    {.name = "ratio",
     .help = "The least and greatest width over height",
     .type = HR_OPT_FLOATS,
     .offset = offsetof(crop_step, ratio),
     .def = "[3/4, 4/3]",
     .min = 0.001,
     .max = 1000},
    HR_INTERPOLATION_OPTION(crop_step),
    {0},
};

/* Log-uniform, from square roots: unlike exp() and log(), they are the same on every platform. */
static double draw_ratio(const crop_step *step, hr_rng *rng)
{
    uint64_t exponent = hr_rng_next(rng);
    double ratio = step->ratio.items[0];
    for (int bit = 0; bit < RATIO_BITS; bit++) {
        const double factors[2] = {1, step->roots[bit]};
        ratio *= factors[exponent >> (63 - bit) & 1];
    }
    return ratio;
}

/* The largest centred window of an allowed ratio. */
static hr_window fallback_window(const crop_step *step, int width, int height)
{
    double least = step->ratio.items[0], greatest = step->ratio.items[1];
    double ratio = (double)width / height;
    int w = ratio > greatest ? HR_MAX((int)nearbyint(height * greatest), 1) : width;
    int h = ratio < least ? HR_MAX((int)nearbyint(width / least), 1) : height;
    return (hr_window){(width - w) / 2, (height - h) / 2, w, h};
}

static hr_window draw_window(const crop_step *step, hr_rng *rng, int width, int height)
{
    double least = step->scale.items[0], greatest = step->scale.items[1];
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        double area = (double)width * height * (least + (greatest - least) * hr_rng_uniform(rng));
        double ratio = draw_ratio(step, rng);
        double w = nearbyint(sqrt(area * ratio)), h = nearbyint(sqrt(area / ratio));
        if (w < 1 || w > width || h < 1 || h > height) continue;
        int top = (int)hr_rng_below(rng, height - (int)h + 1);
        int left = (int)hr_rng_below(rng, width - (int)w + 1);
        return (hr_window){left, top, (int)w, (int)h};
    }
    return fallback_window(step, width, height);
}

static hr_status change(const hr_image_step *base, const hr_sample *sample, hr_picture *picture,
                        hr_error *err)
{
    const crop_step *step = (const crop_step *)base;
    hr_rng rng = hr_sample_rng(sample, step->place);
    hr_picture_crop(picture,
                    draw_window(step, &rng, hr_picture_width(picture), hr_picture_height(picture)));
    return hr_picture_resize(picture, step->size.width, step->size.height, step->interpolation,
                             err);
}

static hr_status check_range(const char *name, hr_floats range, hr_error *err)
{
    if (range.count == 2 && range.items[0] <= range.items[1]) return HR_OK;
    return hr_fail(err, HR_EINVAL, "%s must be [least, greatest]", name);
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    crop_step *step = state;
    step->base.change = change;
    step->place = hr_bind_place(binder);
    hr_status status = hr_image_size_option(step->size_option, &step->size, err);
    if (!status) status = check_range("scale", step->scale, err);
    if (!status) status = check_range("ratio", step->ratio, err);
    if (!status) status = hr_image_bind_input(&step->base, binder, err);
    if (status) return status;
    double root = step->ratio.items[1] / step->ratio.items[0];
    for (int bit = 0; bit < RATIO_BITS; bit++) step->roots[bit] = root = sqrt(root);
    return hr_image_bind_output(&step->base, binder, step->size, err);
}

const hr_parser hr_parser_random_resized_crop = {
    .name = "random_resized_crop",
    .help = "Resizes a window of random area and shape, drawn as torchvision does",
    .options = options,
    .bind = bind,
    HR_IMAGE_PARSER(crop_step),
};
