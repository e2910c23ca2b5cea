#include "parsers/image/draws.h"
#include "parsers/image/geometry/moves.h"
#include "parsers/image/geometry/sizes.h"

#include <math.h>

typedef struct resize_step {
    hr_image_step base;
    hr_ints sides;
    hr_floats scale;
    hr_size_limits limits;
    int interpolation;
} resize_step;

static const hr_option options[] = {
    {.name = "size",
     .help = "The shorter sides to choose among; without it, the image's own",
     .type = HR_OPT_INTS,
     .offset = offsetof(resize_step, sides),
     .min = 1,
     .max = 65535,
     .flags = HR_POSITIONAL | HR_VARIADIC,
     .other_names = "min_size|sizes"},
    {.name = "scale",
     .help = "The least and greatest factor by which that side is multiplied",
     .type = HR_OPT_FLOATS,
     .offset = offsetof(resize_step, scale),
     .min = 0.001,
     .max = 100,
     .other_names = "ratio_range|scale_range"},
    HR_MAX_SIZE_OPTION(resize_step),
    HR_INTERPOLATION_OPTION(resize_step),
    HR_CHANCE_OPTION("1"),
    HR_SYNC_OPTION,
    {0},
};

static int64_t scaled(int side, double factor)
{
    return HR_MAX((int64_t)nearbyint(side * factor), 1);
}

/* Whether an image is bad must not depend on the draws, so the greatest is tried. */
static hr_status check_size(const hr_image_step *base, hr_size from, hr_error *err)
{
    const resize_step *step = (const resize_step *)base;
    int side = step->sides.count ? hr_greatest_of(step->sides) : HR_MIN(from.width, from.height);
    double factor = step->scale.items ? step->scale.items[1] : 1;
    return hr_size_with_shorter_side(&step->limits, from, scaled(side, factor), &(hr_size){0}, err);
}

/* Frozen: it draws the side, the factor and the filter, in this order, and each only if there is a
 * choice among the options. */
static hr_status change(const hr_image_step *base, hr_rng *rng, hr_picture *picture, hr_error *err)
{
    const resize_step *step = (const resize_step *)base;
    hr_size from = {hr_picture_width(picture), hr_picture_height(picture)}, to;
    int own = HR_MIN(from.width, from.height);
    int side = step->sides.count ? hr_draw_one_of(rng, step->sides) : own;
    const double *scale = step->scale.items;
    int64_t shorter = scale ? scaled(side, hr_draw_between(rng, scale[0], scale[1])) : side;
    hr_status status = hr_size_with_shorter_side(&step->limits, from, shorter, &to, err);
    if (status) return status;
    return hr_picture_resize(picture, to.width, to.height,
                             hr_draw_interpolation(step->interpolation, rng), err);
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    resize_step *step = state;
    if (!step->sides.count && !step->scale.items)
        return hr_fail(err, HR_EINVAL,
                       "needs shorter sides, such as [480, 640, 800], or a scale, such as "
                       "scale=[0.5, 2]");
    step->base.change = change;
    if (step->base.chance > 0) step->base.check_size = check_size;
    step->base.takes_rasters = true;
    hr_moves_bind(&step->base, binder, "random_resize");
    hr_size_limits_bind(&step->limits, binder);
    hr_status status = step->scale.items ? hr_check_range("scale", step->scale, err) : HR_OK;
    if (!status) status = hr_image_bind_input(&step->base, binder, err);
    if (status) return status;
    for (size_t i = 0; i < step->sides.count; i++)
        hr_moves_depend_on(&step->base, (double)step->sides.items[i]);
    for (size_t i = 0; i < step->scale.count; i++)
        hr_moves_depend_on(&step->base, step->scale.items[i]);
    hr_moves_depend_on(&step->base, (double)step->limits.max_size);
    hr_image_bind_interpolation(&step->base, binder, &step->interpolation);
    return hr_image_bind_output(&step->base, binder, (hr_size){HR_VARIES, HR_VARIES}, err);
}

const hr_parser hr_parser_random_resize = {
    .name = "random_resize",
    .help = "Resizes an image to a random shorter side, and keeps its shape",
    .options = options,
    .bind = bind,
    HR_IMAGE_PARSER(resize_step),
};
