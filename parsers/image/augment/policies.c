/* rand_augment and trivial_augment: torchvision's RandAugment and TrivialAugmentWide. */
#include "parsers/image/augment/pixels.h"

#include <math.h>

/* Frozen: torchvision's 31 levels of magnitude, of which trivial_augment draws one. */
#define TOP_MAGNITUDE 30
/* Frozen: rotated pixels depend on the precision of sines and cosines. */
#define SERIES_TERMS 32
#define SINE_UNITS 0x1p40

/* Frozen: a draw picks an operation by its number. */
typedef enum operation {
    IDENTITY,
    SHEAR_X,
    SHEAR_Y,
    TRANSLATE_X,
    TRANSLATE_Y,
    ROTATE,
    BRIGHTNESS,
    SATURATION,
    CONTRAST,
    SHARPNESS,
    POSTERIZE,
    SOLARIZE,
    AUTOCONTRAST,
    EQUALIZE,
    OPERATIONS
} operation;

/* What the top magnitude means. Frozen: each step has torchvision's values. */
typedef struct extremes {
    double shear, degrees, enhancement;
    double shift_pixels, shift_share; /* added up */
    int dropped_bits;
} extremes;

typedef struct policy_step {
    hr_image_step base;
    int64_t operations;
    int64_t magnitude; /* -1 to draw one */
    int interpolation;
    hr_ints fill;
    extremes top;
} policy_step;

#define WARP_OPTIONS                                                                      \
    {.name = "interpolation",                                                             \
     .help = "For shearing and rotating all but masks",                                   \
     .type = HR_OPT_CHOICE,                                                               \
     .offset = offsetof(policy_step, interpolation),                                      \
     .def = "nearest",                                                                    \
     .choices = "nearest|bilinear"},                                                      \
    {                                                                                     \
        .name = "fill",                                                                   \
        .help = "The level of what moves into view: one number, or one per channel",      \
        .type = HR_OPT_INTS, .offset = offsetof(policy_step, fill), .def = "0", .min = 0, \
        .max = 255                                                                        \
    }

static const hr_option rand_options[] = {
    {.name = "num_ops",
     .help = "How many operations to apply",
     .type = HR_OPT_INT,
     .offset = offsetof(policy_step, operations),
     .def = "2",
     .min = 0,
     .max = 100,
     .flags = HR_POSITIONAL},
    {.name = "magnitude",
     .help = "Their strength",
     .type = HR_OPT_INT,
     .offset = offsetof(policy_step, magnitude),
     .def = "9",
     .min = 0,
     .max = TOP_MAGNITUDE,
     .flags = HR_POSITIONAL},
    WARP_OPTIONS,
    {0},
};

static const hr_option trivial_options[] = {WARP_OPTIONS, {0}};

/* A point of torch.linspace(0, top), which counts in float32 from the nearer end. */
static double scaled(double top, int magnitude)
{
    float step = (float)top / TOP_MAGNITUDE;
    if (magnitude < TOP_MAGNITUDE / 2) return step * (float)magnitude;
    return (float)((float)top - (double)step * (TOP_MAGNITUDE - magnitude));
}

/* About the centre. A series stands in for libm, whose last bits differ by platform. */
static void set_rotation(double m[6], double degrees, const hr_pixels *image)
{
    double angle = -degrees * (M_PI / 180), term = 1, sums[4] = {0};
    /* The terms of exp(i angle) go to +cos, +sin, -cos and -sin in turn. */
    for (int n = 0; n < SERIES_TERMS; n++) {
        sums[n % 4] += term;
        term *= angle / (n + 1);
    }
    /* Rounded, so that a quarter turn is exact. */
    double cosine = nearbyint((sums[0] - sums[2]) * SINE_UNITS) / SINE_UNITS;
    double sine = nearbyint((sums[1] - sums[3]) * SINE_UNITS) / SINE_UNITS;
    double x = image->width / 2.0, y = image->height / 2.0;
    m[0] = cosine;
    m[1] = sine;
    m[2] = x - cosine * x - sine * y;
    m[3] = -sine;
    m[4] = cosine;
    m[5] = y + sine * x - cosine * y;
}

static bool move_pixels(const policy_step *step, const hr_pixels *image, operation op,
                        int magnitude, int sign)
{
    hr_warp warp = {.m = {1, 0, 0, 0, 1, 0},
                    .bilinear = step->interpolation == 1 && !step->base.is_mask};
    for (size_t c = 0; c < 3; c++) warp.fill[c] = (uint8_t)step->fill.items[c % step->fill.count];
    if (op == SHEAR_X || op == SHEAR_Y) {
        warp.m[op == SHEAR_X ? 1 : 3] = sign * scaled(step->top.shear, magnitude);
    } else if (op == ROTATE) {
        set_rotation(warp.m, sign * scaled(step->top.degrees, magnitude), image);
    } else {
        int side = op == TRANSLATE_X ? image->width : image->height;
        double top = step->top.shift_pixels + step->top.shift_share * side;
        warp.m[op == TRANSLATE_X ? 2 : 5] = -sign * trunc(scaled(top, magnitude));
        warp.bilinear = false;
    }
    return hr_apply_warp(image, &warp);
}

static bool apply(const policy_step *step, const hr_pixels *image, operation op, int magnitude,
                  int sign)
{
    /* A mask's classes only move. */
    if (step->base.is_mask && op > ROTATE) return true;
    double factor = 1 + sign * scaled(step->top.enhancement, magnitude);
    double dropped_bits = nearbyint((double)step->top.dropped_bits * magnitude / TOP_MAGNITUDE);
    switch (op) {
    case BRIGHTNESS: hr_adjust_brightness(image, factor); break;
    case SATURATION: hr_adjust_saturation(image, factor); break;
    case CONTRAST: hr_adjust_contrast(image, factor); break;
    case SHARPNESS: return hr_adjust_sharpness(image, factor);
    case POSTERIZE: hr_posterize(image, 8 - (int)dropped_bits); break;
    case SOLARIZE: hr_solarize(image, 255 - scaled(255, magnitude)); break;
    case AUTOCONTRAST: hr_autocontrast(image); break;
    case EQUALIZE: hr_equalize(image); break;
    default: return op == IDENTITY || move_pixels(step, image, op, magnitude, sign);
    }
    return true;
}

/* Frozen: each operation draws its kind, its magnitude unless that is given, and its sign, in
 * this order and whether it needs them or not. */
static hr_status change(const hr_image_step *base, hr_rng *rng, hr_picture *picture, hr_error *err)
{
    const policy_step *step = (const policy_step *)base;
    hr_pixels image;
    hr_status status = hr_pixels_of(picture, &image, err);
    for (int i = 0; !status && i < step->operations; i++) {
        operation op = (operation)hr_rng_below(rng, OPERATIONS);
        int magnitude = (int)step->magnitude;
        if (magnitude < 0) magnitude = (int)hr_rng_below(rng, TOP_MAGNITUDE + 1);
        int sign = hr_rng_below(rng, 2) ? -1 : 1;
        hr_arena mark = *image.arena;
        if (!apply(step, &image, op, magnitude, sign)) status = hr_no_memory(err);
        hr_arena_rewind(image.arena, mark);
    }
    return status;
}

static hr_status bind_policy(policy_step *step, hr_binder *binder, hr_error *err)
{
    step->base.change = change;
    step->base.moves_at_random = step->operations > 0;
    step->base.rng_id = hr_bind_rng_id(binder);
    hr_status status = hr_image_bind_same_size(&step->base, binder, err);
    if (step->base.is_mask)
        step->base.is_mask = hr_correct(hr_bind_settings(binder)->corrections, HR_CORRECTS_MASKS);
    return status ? status
                  : hr_image_check_count("fill", step->fill.count, step->base.channels, err);
}

static hr_status bind_rand(void *state, hr_binder *binder, hr_error *err)
{
    policy_step *step = state;
    step->top = (extremes){.shear = 0.3,
                           .degrees = 30,
                           .enhancement = 0.9,
                           .shift_share = 150.0 / 331,
                           .dropped_bits = 4};
    return bind_policy(step, binder, err);
}

static hr_status bind_trivial(void *state, hr_binder *binder, hr_error *err)
{
    policy_step *step = state;
    step->top = (extremes){
        .shear = 0.99, .degrees = 135, .enhancement = 0.99, .shift_pixels = 32, .dropped_bits = 6};
    step->operations = 1;
    step->magnitude = -1;
    return bind_policy(step, binder, err);
}

const hr_parser hr_parser_rand_augment = {
    .name = "rand_augment",
    .help = "Applies a few of 14 operations, picked at random, at one strength",
    .options = rand_options,
    .bind = bind_rand,
    HR_IMAGE_PARSER(policy_step),
};

const hr_parser hr_parser_trivial_augment = {
    .name = "trivial_augment",
    .help = "Applies one of 14 operations at a random strength, as TrivialAugmentWide does",
    .options = trivial_options,
    .bind = bind_trivial,
    HR_IMAGE_PARSER(policy_step),
};
