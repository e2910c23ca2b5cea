#include "parsers/image/geometry/fill.h"
#include "parsers/image/geometry/sizes.h"

/* The default of `fill`. */
#define USUAL_GREY 114

typedef struct letterbox_step {
    hr_image_step base;
    hr_ints size_option;
    hr_fill fill;
    bool center, enlarge;
    int interpolation;
    hr_size size;
} letterbox_step;

static const hr_option options[] = {
    HR_SIZE_OPTION(letterbox_step, "The side of the result, or [height, width]"),
    HR_FILL_OPTION(letterbox_step, "114"),
    {.name = "center",
     .help = "Put the image in the middle, and not at the top left",
     .type = HR_OPT_BOOL,
     .offset = offsetof(letterbox_step, center),
     .def = "true"},
    {.name = "enlarge",
     .help = "Resize a smaller image too, instead of only padding it",
     .type = HR_OPT_BOOL,
     .offset = offsetof(letterbox_step, enlarge),
     .def = "true",
     .other_names = "scaleup"},
    HR_INTERPOLATION_OPTION(letterbox_step),
    {0},
};

static hr_size fitted(const letterbox_step *step, hr_size size)
{
    bool is_larger = size.width > step->size.width || size.height > step->size.height;
    return step->enlarge || is_larger ? hr_size_fitted(size, step->size) : size;
}

static hr_status change(const hr_image_step *base, hr_rng *rng, hr_picture *picture, hr_error *err)
{
    const letterbox_step *step = (const letterbox_step *)base;
    hr_size box = step->size;
    hr_size size = fitted(step, (hr_size){hr_picture_width(picture), hr_picture_height(picture)});
    hr_status status = hr_picture_resize(picture, size.width, size.height,
                                         hr_draw_interpolation(step->interpolation, rng), err);
    if (status) return status;
    hr_rect window = {0, 0, box.width, box.height};
    if (step->center) {
        window.x = (size.width - box.width) / 2;
        window.y = (size.height - box.height) / 2;
    }
    return hr_picture_pad(picture, window, step->fill.levels, err);
}

static hr_rect shown(const hr_image_step *base, hr_size *size)
{
    const letterbox_step *step = (const letterbox_step *)base;
    hr_size from = *size, inner = fitted(step, from);
    *size = step->size;
    int width = (int)HR_MIN((int64_t)from.width * size->width / inner.width, INT32_MAX);
    int height = (int)HR_MIN((int64_t)from.height * size->height / inner.height, INT32_MAX);
    if (!step->center) return (hr_rect){0, 0, width, height};
    return (hr_rect){(from.width - width) / 2, (from.height - height) / 2, width, height};
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    letterbox_step *step = state;
    step->base.change = change;
    step->base.shown = shown;
    step->base.takes_rasters = true;
    hr_size_limits limits;
    hr_size_limits_bind(&limits, binder);
    hr_status status = hr_image_size_option(step->size_option, &step->size, err);
    if (!status) status = hr_size_check(&limits, step->size, HR_EINVAL, err);
    if (!status) status = hr_image_bind_input(&step->base, binder, err);
    if (!status) status = hr_fill_bind(&step->fill, &step->base, err);
    if (status) return status;
    if (hr_dtype_is_float(step->base.field.dtype) && step->fill.levels[0] == USUAL_GREY)
        hr_note(hr_bind_settings(binder)->notes,
                "letterbox pads '%s' with %d, which is grey only on a scale of 0 to 255; give "
                "fill=0 if its floats have another",
                step->base.field.name, USUAL_GREY);
    hr_image_bind_interpolation(&step->base, binder, &step->interpolation);
    return hr_image_bind_output(&step->base, binder, step->size, err);
}

const hr_parser hr_parser_letterbox = {
    .name = "letterbox",
    .help = "Resizes an image to fit a size, keeping its shape, and pads the rest",
    .options = options,
    .bind = bind,
    HR_IMAGE_PARSER(letterbox_step),
};
