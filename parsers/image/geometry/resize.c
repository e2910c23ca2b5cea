#include "parsers/image/step.h"

#include <inttypes.h>

/* A sliver can grow without bound, so a result may be as large as any image that is decoded. */
#define LEAST_PIXEL_LIMIT 180000000

typedef struct resize_step {
    hr_image_step base;
    hr_ints size_option;
    int64_t max_size;
    int interpolation;
    hr_size size;
    int64_t max_pixels;
} resize_step;

static const hr_option options[] = {
    HR_SIZE_OPTION(resize_step, "The shorter side, or [height, width]"),
    {.name = "max_size",
     .help = "The most that the longer side may become",
     .type = HR_OPT_INT,
     .offset = offsetof(resize_step, max_size),
     .min = 1,
     .max = HR_MAX_SIDE},
    HR_INTERPOLATION_OPTION(resize_step),
    {0},
};

static hr_status resized(const resize_step *step, hr_size from, hr_size *to, hr_error *err)
{
    *to = step->size;
    if (step->size_option.count == 2) return HR_OK;
    int64_t shorter = step->size.width;
    int64_t longer = shorter * HR_MAX(from.width, from.height) / HR_MIN(from.width, from.height);
    if (step->max_size && longer > step->max_size) {
        shorter = HR_MAX(step->max_size * shorter / longer, 1);
        longer = step->max_size;
    }
    if (longer > HR_MAX_SIDE || shorter * longer > step->max_pixels)
        return hr_fail(err, HR_EDATA,
                       "resizing %d x %d pixels would make the longer side %" PRId64
                       ", which is too large; max_size= limits it",
                       from.width, from.height, longer);
    *to = from.width <= from.height ? (hr_size){(int)shorter, (int)longer}
                                    : (hr_size){(int)longer, (int)shorter};
    return HR_OK;
}

static hr_status change(const hr_image_step *base, hr_rng *rng, hr_picture *picture, hr_error *err)
{
    (void)rng;
    hr_size size = {hr_picture_width(picture), hr_picture_height(picture)};
    const resize_step *step = (const resize_step *)base;
    hr_status status = resized(step, size, &size, err);
    if (status) return status;
    return hr_picture_resize(picture, size.width, size.height, step->interpolation, err);
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    resize_step *step = state;
    step->base.change = change;
    step->max_pixels = HR_MAX(hr_bind_settings(binder)->max_pixels, LEAST_PIXEL_LIMIT);
    hr_status status = hr_image_size_option(step->size_option, &step->size, err);
    if (status) return status;
    if (step->max_size && step->size_option.count == 2)
        return hr_fail(err, HR_EINVAL, "max_size needs a size of one number");
    if (step->max_size && step->max_size < step->size.width)
        return hr_fail(err, HR_EINVAL, "max_size is less than size");
    status = hr_image_bind_input(&step->base, binder, err);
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
