/* random_affine: torchvision's RandomAffine. */
#include "parsers/image/draws.h"
#include "parsers/image/geometry/fill.h"
#include "parsers/image/geometry/moves.h"
#include "parsers/image/geometry/sizes.h"
#include "parsers/image/warp.h"

#include <math.h>

/* These keep the factors of the warp within what hr_picture_warp() takes. */
#define LEAST_SCALE 0.01
#define GREATEST_SHEAR 80

/* Frozen: the order of the draws. Each is made, whether its range is empty or not. */
enum { ANGLE, SHIFT_X, SHIFT_Y, SCALE, SHEAR_X, SHEAR_Y, AMOUNTS };

typedef struct amount_range {
    double least, greatest;
} amount_range;

typedef struct affine_step {
    hr_image_step base;
    hr_floats degrees, translate, scale, shear;
    int interpolation;
    hr_fill fill;
    amount_range ranges[AMOUNTS];
    hr_size_limits limits;
} affine_step;

static const hr_option options[] = {
    {.name = "degrees",
     .help = "The clockwise rotation: the most either way, or [least, greatest]",
     .type = HR_OPT_FLOATS,
     .offset = offsetof(affine_step, degrees),
     .def = "0",
     .min = -360,
     .max = 360,
     .flags = HR_POSITIONAL},
    {.name = "translate",
     .help = "The greatest shift either way, as a share of the side: one number, or [across, down]",
     .type = HR_OPT_FLOATS,
     .offset = offsetof(affine_step, translate),
     .def = "0",
     .min = 0,
     .max = 1,
     .flags = HR_POSITIONAL},
    {.name = "scale",
     .help = "The least and greatest enlargement",
     .type = HR_OPT_FLOATS,
     .offset = offsetof(affine_step, scale),
     .def = "[1, 1]",
     .min = LEAST_SCALE,
     .max = 100,
     .flags = HR_POSITIONAL},
    {.name = "shear",
     .help = "In degrees along x: the most either way, or [least, greatest]; two more are along y",
     .type = HR_OPT_FLOATS,
     .offset = offsetof(affine_step, shear),
     .def = "0",
     .min = -GREATEST_SHEAR,
     .max = GREATEST_SHEAR,
     .flags = HR_POSITIONAL},
    {.name = "interpolation",
     .help = "The filter, which is not antialiased; auto and random are as for resize",
     .type = HR_OPT_CHOICE,
     .offset = offsetof(affine_step, interpolation),
     .def = "nearest",
     .choices = HR_INTERPOLATION_CHOICES},
    HR_FILL_OPTION(affine_step, "0"),
    HR_CHANCE_OPTION("1"),
    HR_SYNC_OPTION,
    {0},
};

/* Forward, a point is sheared along x and then y, rotated and scaled about the centre, and then
 * shifted. A shear keeps areas, so the inverse needs no determinant. */
static void invert(const double amounts[AMOUNTS], hr_size size, double backward[6])
{
    hr_angle turn = hr_angle_of(amounts[ANGLE]);
    hr_angle sheared = hr_angle_of(amounts[ANGLE] - amounts[SHEAR_Y]);
    hr_angle along_x = hr_angle_of(amounts[SHEAR_X]);
    double secant = 1 / hr_angle_of(amounts[SHEAR_Y]).cosine;
    double tangent = along_x.sine / along_x.cosine;
    double a = sheared.cosine * secant, b = -a * tangent - turn.sine;
    double c = sheared.sine * secant, d = -c * tangent + turn.cosine;

    const double factors[2][2] = {{d, -b}, {-c, a}};
    const double centre[2] = {size.width / 2.0, size.height / 2.0};
    double x = centre[0] + nearbyint(amounts[SHIFT_X] * size.width);
    double y = centre[1] + nearbyint(amounts[SHIFT_Y] * size.height);
    for (size_t i = 0; i < 2; i++) {
        double *row = backward + 3 * i;
        row[0] = factors[i][0] / amounts[SCALE];
        row[1] = factors[i][1] / amounts[SCALE];
        row[2] = centre[i] - (row[0] * x + row[1] * y);
    }
}

/* The warp may need all of its input at once, however little of the result is kept. */
static hr_status check_size(const hr_image_step *base, hr_size size, hr_error *err)
{
    return hr_size_check(&((const affine_step *)base)->limits, size, HR_EDATA, err);
}

static hr_status change(const hr_image_step *base, hr_rng *rng, hr_picture *picture, hr_error *err)
{
    const affine_step *step = (const affine_step *)base;
    double amounts[AMOUNTS], backward[6];
    for (int i = 0; i < AMOUNTS; i++)
        amounts[i] = hr_draw_between(rng, step->ranges[i].least, step->ranges[i].greatest);
    invert(amounts, (hr_size){hr_picture_width(picture), hr_picture_height(picture)}, backward);
    return hr_picture_warp(picture, backward, hr_draw_interpolation(step->interpolation, rng),
                           step->fill.levels, err);
}

/* From one number, which holds either way, or from two. */
static hr_status read_angles(const char *name, hr_floats given, amount_range *range, hr_error *err)
{
    if (given.count == 1 && given.items[0] >= 0)
        *range = (amount_range){0 - given.items[0], given.items[0]};
    else if (given.count == 2 && given.items[0] <= given.items[1])
        *range = (amount_range){given.items[0], given.items[1]};
    else
        return hr_fail(err, HR_EINVAL, "%s must be one number of 0 or more, or [least, greatest]",
                       name);
    return HR_OK;
}

static hr_status read_ranges(affine_step *step, hr_error *err)
{
    amount_range *ranges = step->ranges;
    hr_floats shear = step->shear, translate = step->translate;
    hr_status status = read_angles("degrees", step->degrees, &ranges[ANGLE], err);
    if (!status && shear.count == 4) {
        shear.count = 2;
        status = read_angles("shear", (hr_floats){shear.items + 2, 2}, &ranges[SHEAR_Y], err);
    }
    if (!status) status = read_angles("shear", shear, &ranges[SHEAR_X], err);
    if (!status) status = hr_check_range("scale", step->scale, err);
    if (status) return status;
    if (translate.count != 1 && translate.count != 2)
        return hr_fail(err, HR_EINVAL, "translate must be one number, or [across, down]");
    double across = translate.items[0], down = translate.items[translate.count - 1];
    ranges[SHIFT_X] = (amount_range){-across, across};
    ranges[SHIFT_Y] = (amount_range){-down, down};
    ranges[SCALE] = (amount_range){step->scale.items[0], step->scale.items[1]};
    return HR_OK;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    affine_step *step = state;
    step->base.change = change;
    step->base.check_size = check_size;
    hr_size_limits_bind(&step->limits, binder);
    hr_moves_bind(&step->base, binder, "random_affine");
    hr_status status = read_ranges(step, err);
    if (!status) status = hr_image_bind_input(&step->base, binder, err);
    if (!status) status = hr_fill_bind(&step->fill, &step->base, err);
    if (status) return status;
    for (int i = 0; i < AMOUNTS; i++) {
        hr_moves_depend_on(&step->base, step->ranges[i].least);
        hr_moves_depend_on(&step->base, step->ranges[i].greatest);
    }
    hr_image_bind_interpolation(&step->base, binder, &step->interpolation);
    return hr_image_bind_output(&step->base, binder, hr_image_input_size(&step->base), err);
}

const hr_parser hr_parser_random_affine = {
    .name = "random_affine",
    .help = "Rotates, shifts, scales and shears an image about its centre, as torchvision does",
    .options = options,
    .bind = bind,
    HR_IMAGE_PARSER(affine_step),
};
