#include "parsers/image/geometry/sizes.h"

#include <math.h>

typedef struct resize_step {
    hr_image_step base;
    hr_ints size_option;
    hr_size_limits limits;
    int64_t min_area, max_area, multiple;
    int interpolation;
    hr_size size;
} resize_step;

static const hr_option options[] = {
    {.name = "size",
     .help = "The shorter side, or [height, width]",
     .type = HR_OPT_INTS,
     .offset = offsetof(resize_step, size_option),
     .min = 1,
     .max = 65535,
     .flags = HR_POSITIONAL | HR_VARIADIC},
    HR_MAX_SIZE_OPTION(resize_step),
    {.name = "min_area",
     .help = "An image with fewer pixels is enlarged to have so many",
     .type = HR_OPT_INT,
     .offset = offsetof(resize_step, min_area),
     .min = 1,
     .max = INT32_MAX,
     .other_names = "min_pixels"},
    {.name = "max_area",
     .help = "An image with more pixels is shrunk to have so many",
     .type = HR_OPT_INT,
     .offset = offsetof(resize_step, max_area),
     .min = 1,
     .max = INT32_MAX,
     .other_names = "max_pixels"},
    {.name = "multiple",
     .help = "Both sides become multiples of this",
     .type = HR_OPT_INT,
     .offset = offsetof(resize_step, multiple),
     .min = 1,
     .max = 4096,
     .other_names = "factor|size_divisor"},
    HR_INTERPOLATION_OPTION(resize_step),
    {0},
};

static bool goes_by_area(const resize_step *step)
{
    return step->min_area || step->max_area || step->multiple;
}

/* Qwen-VL's smart_resize. Frozen: the order of the operations decides sides that are nearly whole.
 */
static hr_status resized_by_area(const resize_step *step, hr_size from, hr_size *to, hr_error *err)
{
    double unit = step->multiple ? (double)step->multiple : 1;
    double area = (double)from.width * from.height;
    double across = nearbyint(from.width / unit), down = nearbyint(from.height / unit);
    double rounded_area = across * unit * down * unit;
    if (step->max_area && rounded_area > (double)step->max_area) {
        double shrinking = sqrt(area / (double)step->max_area);
        across = floor(from.width / shrinking / unit);
        down = floor(from.height / shrinking / unit);
    } else if (rounded_area < (double)step->min_area) {
        double growth = sqrt((double)step->min_area / area);
        across = ceil(from.width * growth / unit);
        down = ceil(from.height * growth / unit);
    }
    double width = HR_MAX(across, 1) * unit, height = HR_MAX(down, 1) * unit;
    if (HR_MAX(width, height) > HR_MAX_SIDE || width * height > (double)step->limits.max_pixels)
        return hr_fail(err, HR_EDATA,
                       "resizing %d x %d pixels would give %.0f x %.0f, which is too large",
                       from.width, from.height, width, height);
    *to = (hr_size){(int)width, (int)height};
    return HR_OK;
}

static hr_status resized(const resize_step *step, hr_size from, hr_size *to, hr_error *err)
{
    hr_status status = HR_OK;
    *to = step->size_option.count == 2 ? step->size : from;
    if (step->size_option.count == 1)
        status = hr_size_with_shorter_side(&step->limits, from, step->size.width, to, err);
    return status || !goes_by_area(step) ? status : resized_by_area(step, *to, to, err);
}

static hr_status change(const hr_image_step *base, hr_rng *rng, hr_picture *picture, hr_error *err)
{
    hr_size size = {hr_picture_width(picture), hr_picture_height(picture)};
    const resize_step *step = (const resize_step *)base;
    hr_status status = resized(step, size, &size, err);
    if (status) return status;
    return hr_picture_resize(picture, size.width, size.height,
                             hr_draw_interpolation(step->interpolation, rng), err);
}

static hr_rect shown(const hr_image_step *base, hr_size *size)
{
    hr_size from = *size;
    if (resized((const resize_step *)base, from, size, NULL)) *size = from;
    return (hr_rect){0, 0, from.width, from.height};
}

static hr_status check_options(resize_step *step, hr_error *err)
{
    size_t sides = step->size_option.count;
    int64_t max_size = step->limits.max_size;
    if (!step->size_option.items && !goes_by_area(step))
        return hr_fail(err, HR_EINVAL, "needs size, or else min_area, max_area or multiple");
    hr_status status =
        step->size_option.items ? hr_image_size_option(step->size_option, &step->size, err) : HR_OK;
    if (status) return status;
    if (max_size && sides != 1)
        return hr_fail(err, HR_EINVAL, "max_size needs a size of one number");
    if (max_size && max_size < step->size.width)
        return hr_fail(err, HR_EINVAL, "max_size is less than size");
    if (goes_by_area(step) && (sides == 2 || max_size))
        return hr_fail(err, HR_EINVAL,
                       "min_area, max_area and multiple go with neither max_size nor a size of "
                       "two numbers");
    if (step->max_area && step->max_area < step->min_area)
        return hr_fail(err, HR_EINVAL, "max_area is less than min_area");
    return HR_OK;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    resize_step *step = state;
    step->base.change = change;
    step->base.shown = shown;
    step->base.takes_rasters = true;
    hr_size_limits_bind(&step->limits, binder);
    hr_status status = check_options(step, err);
    if (!status) status = hr_image_bind_input(&step->base, binder, err);
    if (status) return status;
    hr_image_bind_interpolation(&step->base, binder, &step->interpolation);

    hr_size from = hr_image_input_size(&step->base), to = {HR_VARIES, HR_VARIES};
    if (step->size_option.count == 2 || (from.width > 0 && from.height > 0))
        status = resized(step, from, &to, err);
    return status ? status : hr_image_bind_output(&step->base, binder, to, err);
}

const hr_parser hr_parser_resize = {
    .name = "resize",
    .help = "Resizes an image, to the pixels that Pillow gives",
    .options = options,
    .bind = bind,
    HR_IMAGE_PARSER(resize_step),
};
