/* rand_augment and trivial_augment: the RandAugment of torchvision or of timm, and torchvision's
 * TrivialAugmentWide. */
#include "parsers/image/augment/policies/timm.h"
#include "parsers/image/augment/policies/torchvision.h"

/* Frozen: torchvision's 31 levels of magnitude, of which trivial_augment draws one. */
#define TOP_MAGNITUDE 30
#define MOST_OPERATIONS 100
/* Frozen: above this deviation, timm draws magnitudes uniformly. */
#define GREATEST_DEVIATION 100
/* The most operations in one of timm's sets. */
#define SET_SIZE 15

/* Frozen: timm's sets. A draw picks an operation by its place, and by its weight if it has one. */
typedef struct operation_set {
    int count;
    hr_operation operations[SET_SIZE];
    int weights[SET_SIZE];
} operation_set;

#define SET_NAMES "all|weights|3a|3aw"
static const operation_set sets[] = {
    {15,
     {HR_AUTOCONTRAST, HR_EQUALIZE, HR_INVERT, HR_ROTATE, HR_POSTERIZE, HR_SOLARIZE,
      HR_SOLARIZE_ADD, HR_SATURATION, HR_CONTRAST, HR_BRIGHTNESS, HR_SHARPNESS, HR_SHEAR_X,
      HR_SHEAR_Y, HR_TRANSLATE_X, HR_TRANSLATE_Y},
     {0}},
    {15,
     {HR_ROTATE, HR_SHEAR_X, HR_SHEAR_Y, HR_TRANSLATE_X, HR_TRANSLATE_Y, HR_SATURATION,
      HR_SHARPNESS, HR_AUTOCONTRAST, HR_SOLARIZE, HR_SOLARIZE_ADD, HR_CONTRAST, HR_BRIGHTNESS,
      HR_EQUALIZE, HR_POSTERIZE, HR_INVERT},
     {60, 40, 40, 20, 20, 5, 5, 5, 1, 1, 1, 1, 1, 1, 1}},
    {3, {HR_SOLARIZE, HR_DESATURATE, HR_BLUR}, {0}},
    {14,
     {HR_SOLARIZE, HR_DESATURATE, HR_BLUR, HR_ROTATE, HR_SHEAR_X, HR_SHEAR_Y, HR_POSTERIZE,
      HR_AUTOCONTRAST, HR_SATURATION, HR_SHARPNESS, HR_CONTRAST, HR_BRIGHTNESS, HR_EQUALIZE,
      HR_INVERT},
     {6, 6, 6, 3, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1}},
};

typedef struct rand_step {
    hr_policy_step base;
    const hr_literal *count_or_string, *magnitude_option;
    int64_t operations;
    int64_t magnitude; /* -1 to draw one */
    hr_magnitudes torchvision;
    /* The rest is for timm. */
    hr_timm_magnitudes timm;
    double chance;
    int64_t greatest, increasing;
    int set;
} rand_step;

static const hr_option rand_options[] = {
    {.name = "num_ops",
     .help = "How many operations to apply; or a string of timm, such as \"rand-m9-mstd0.5-inc1\"",
     .type = HR_OPT_ANY,
     .offset = offsetof(rand_step, count_or_string),
     .def = "2",
     .flags = HR_POSITIONAL},
    {.name = "magnitude",
     .help = "Their strength, from 0 to 30 (9)",
     .type = HR_OPT_ANY,
     .offset = offsetof(rand_step, magnitude_option),
     .flags = HR_POSITIONAL},
    HR_WARP_OPTIONS,
    {0},
};

static const hr_option trivial_options[] = {HR_WARP_OPTIONS, {0}};

#define SECTION(key, kind, member, fallback, most)                                               \
    {                                                                                            \
        .name = (key), .type = (kind), .offset = offsetof(rand_step, member), .def = (fallback), \
        .max = (most)                                                                            \
    }

static const hr_option sections[] = {
    SECTION("m", HR_OPT_INT, magnitude, "10", 100),
    SECTION("n", HR_OPT_INT, operations, "2", MOST_OPERATIONS),
    SECTION("p", HR_OPT_FLOAT, chance, "0.5", 1),
    SECTION("mstd", HR_OPT_FLOAT, timm.deviation, "0", 0x1p62),
    SECTION("mmax", HR_OPT_INT, greatest, "0", 100),
    SECTION("inc", HR_OPT_INT, increasing, "0", 1),
    {.name = "t", .type = HR_OPT_CHOICE, .offset = offsetof(rand_step, set), .choices = SET_NAMES},
    {0},
};

/* Frozen: each operation draws its kind, its magnitude unless that is given, and its sign, in
 * this order and whether it needs them or not. */
static hr_status change_as_torchvision(const hr_image_step *base, hr_rng *rng, hr_picture *picture,
                                       hr_error *err)
{
    const rand_step *step = (const rand_step *)base;
    /* Frozen: even if nothing is done, a later resize is not left to the decoder's fast=true. */
    uint8_t *pixels;
    hr_status status = hr_picture_flatten(picture, &pixels, err);
    for (int i = 0; !status && i < step->operations; i++) {
        hr_operation operation = (hr_operation)hr_rng_below(rng, HR_TORCHVISION_OPERATIONS);
        int magnitude = (int)step->magnitude;
        if (magnitude < 0) magnitude = (int)hr_rng_below(rng, TOP_MAGNITUDE + 1);
        int sign = hr_rng_below(rng, 2) ? -1 : 1;
        double amount =
            hr_torchvision_amount(&step->torchvision, operation, magnitude, sign, picture);
        status = hr_apply_operation(&step->base, operation, amount, rng, picture, err);
    }
    return status;
}

/* One with a weight is not drawn twice, so it loses that weight. */
static int draw_by_weight(int weights[SET_SIZE], hr_rng *rng)
{
    int total = 0, place = 0;
    for (int i = 0; i < SET_SIZE; i++) total += weights[i];
    for (int left = (int)hr_rng_below(rng, total); left >= weights[place]; place++)
        left -= weights[place];
    weights[place] = 0;
    return place;
}

static hr_status change_as_timm(const hr_image_step *base, hr_rng *rng, hr_picture *picture,
                                hr_error *err)
{
    const rand_step *step = (const rand_step *)base;
    operation_set set = sets[step->set];
    bool weighted = set.weights[0] > 0;
    hr_status status = HR_OK;
    for (int i = 0; !status && i < step->operations; i++) {
        int place = weighted ? draw_by_weight(set.weights, rng) : (int)hr_rng_below(rng, set.count);
        status = hr_timm_apply(&step->base, &step->timm, set.operations[place], step->chance,
                               (double)step->magnitude, rng, picture, err);
    }
    return status;
}

static hr_status bind_as_torchvision(rand_step *step, hr_binder *binder, hr_error *err)
{
    step->base.base.change = change_as_torchvision;
    step->base.base.moves_at_random = step->operations > 0;
    step->base.has_frozen_warps = true;
    return hr_policy_bind(&step->base, false, binder, err);
}

static hr_status bind_as_timm(rand_step *step, hr_binder *binder, hr_error *err)
{
    int name;
    hr_status status = hr_timm_read(step->count_or_string, "rand", &name, sections, step,
                                    hr_bind_arena(binder), err);
    if (status) return status;
    if (step->magnitude_option)
        return hr_fail(err, HR_EINVAL, "a string of timm has its own magnitude, as in \"rand-m9\"");
    const operation_set *set = &sets[step->set];
    if (set->weights[0] && step->operations > set->count)
        return hr_fail(err, HR_EINVAL,
                       "n must be at most %d, since operations with weights do not repeat",
                       set->count);
    /* The named sets have only increasing operations. */
    step->timm.increasing = step->increasing || step->set;
    step->timm.kept_bits = step->timm.increasing ? HR_BITS_4_TO_0 : HR_BITS_0_TO_4;
    step->timm.uniform = step->timm.deviation > GREATEST_DEVIATION;
    step->timm.greatest = (double)step->greatest;
    step->base.base.change = change_as_timm;
    for (int i = 0; i < set->count && step->operations > 0; i++)
        step->base.base.moves_at_random |= set->operations[i] <= HR_ROTATE;
    return hr_policy_bind(&step->base, true, binder, err);
}

static hr_status bind_rand(void *state, hr_binder *binder, hr_error *err)
{
    static const hr_option count = {.name = "num_ops", .type = HR_OPT_INT, .max = MOST_OPERATIONS};
    static const hr_option magnitude = {
        .name = "magnitude", .type = HR_OPT_INT, .max = TOP_MAGNITUDE};
    rand_step *step = state;
    const char *text = step->count_or_string->text;
    if (text && text[0] >= 'a' && text[0] <= 'z') return bind_as_timm(step, binder, err);

    step->torchvision = hr_usual_magnitudes(TOP_MAGNITUDE);
    step->magnitude = 9;
    hr_arena *arena = hr_bind_arena(binder);
    hr_status status =
        hr_option_convert(&count, step->count_or_string, arena, &step->operations, err);
    if (!status && step->magnitude_option)
        status =
            hr_option_convert(&magnitude, step->magnitude_option, arena, &step->magnitude, err);
    return status ? status : bind_as_torchvision(step, binder, err);
}

static hr_status bind_trivial(void *state, hr_binder *binder, hr_error *err)
{
    rand_step *step = state;
    step->torchvision = (hr_magnitudes){.top = TOP_MAGNITUDE,
                                        .shear = 0.99,
                                        .degrees = 135,
                                        .enhancement = 0.99,
                                        .shift_pixels = 32,
                                        .dropped_bits = 6};
    step->operations = 1;
    step->magnitude = -1;
    return bind_as_torchvision(step, binder, err);
}

const hr_parser hr_parser_rand_augment = {
    .name = "rand_augment",
    .help = "Applies a few operations, picked at random, as the RandAugment of torchvision or timm",
    .options = rand_options,
    .bind = bind_rand,
    HR_IMAGE_PARSER(rand_step),
};

const hr_parser hr_parser_trivial_augment = {
    .name = "trivial_augment",
    .help = "Applies one of 14 operations at a random strength, as TrivialAugmentWide does",
    .options = trivial_options,
    .bind = bind_trivial,
    HR_IMAGE_PARSER(rand_step),
};
