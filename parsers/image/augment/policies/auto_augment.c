/* The learnt policies of AutoAugment, as torchvision and timm apply them. */
#include "parsers/image/augment/policies/timm.h"
#include "parsers/image/augment/policies/torchvision.h"

/* Frozen: torchvision's 10 levels of magnitude. */
#define TOP_MAGNITUDE 9

typedef struct policy_entry {
    hr_operation operation;
    double chance;
    int magnitude;
} policy_entry;

typedef policy_entry sub_policy[2];

/* Frozen: a draw picks a row of these tables by its number. The first three are from "AutoAugment:
 * Learning Augmentation Strategies from Data" (Cubuk and others, 2019). */
static const sub_policy imagenet[] = {
    {{HR_POSTERIZE, 0.4, 8}, {HR_ROTATE, 0.6, 9}},
    {{HR_SOLARIZE, 0.6, 5}, {HR_AUTOCONTRAST, 0.6, 0}},
    {{HR_EQUALIZE, 0.8, 0}, {HR_EQUALIZE, 0.6, 0}},
    {{HR_POSTERIZE, 0.6, 7}, {HR_POSTERIZE, 0.6, 6}},
    {{HR_EQUALIZE, 0.4, 0}, {HR_SOLARIZE, 0.2, 4}},
    {{HR_EQUALIZE, 0.4, 0}, {HR_ROTATE, 0.8, 8}},
    {{HR_SOLARIZE, 0.6, 3}, {HR_EQUALIZE, 0.6, 0}},
    {{HR_POSTERIZE, 0.8, 5}, {HR_EQUALIZE, 1, 0}},
    {{HR_ROTATE, 0.2, 3}, {HR_SOLARIZE, 0.6, 8}},
    {{HR_EQUALIZE, 0.6, 0}, {HR_POSTERIZE, 0.4, 6}},
    {{HR_ROTATE, 0.8, 8}, {HR_SATURATION, 0.4, 0}},
    {{HR_ROTATE, 0.4, 9}, {HR_EQUALIZE, 0.6, 0}},
    {{HR_EQUALIZE, 0, 0}, {HR_EQUALIZE, 0.8, 0}},
    {{HR_INVERT, 0.6, 0}, {HR_EQUALIZE, 1, 0}},
    {{HR_SATURATION, 0.6, 4}, {HR_CONTRAST, 1, 8}},
    {{HR_ROTATE, 0.8, 8}, {HR_SATURATION, 1, 2}},
    {{HR_SATURATION, 0.8, 8}, {HR_SOLARIZE, 0.8, 7}},
    {{HR_SHARPNESS, 0.4, 7}, {HR_INVERT, 0.6, 0}},
    {{HR_SHEAR_X, 0.6, 5}, {HR_EQUALIZE, 1, 0}},
    {{HR_SATURATION, 0.4, 0}, {HR_EQUALIZE, 0.6, 0}},
    {{HR_EQUALIZE, 0.4, 0}, {HR_SOLARIZE, 0.2, 4}},
    {{HR_SOLARIZE, 0.6, 5}, {HR_AUTOCONTRAST, 0.6, 0}},
    {{HR_INVERT, 0.6, 0}, {HR_EQUALIZE, 1, 0}},
    {{HR_SATURATION, 0.6, 4}, {HR_CONTRAST, 1, 8}},
    {{HR_EQUALIZE, 0.8, 0}, {HR_EQUALIZE, 0.6, 0}},
};

static const sub_policy cifar10[] = {
    {{HR_INVERT, 0.1, 0}, {HR_CONTRAST, 0.2, 6}},
    {{HR_ROTATE, 0.7, 2}, {HR_TRANSLATE_X, 0.3, 9}},
    {{HR_SHARPNESS, 0.8, 1}, {HR_SHARPNESS, 0.9, 3}},
    {{HR_SHEAR_Y, 0.5, 8}, {HR_TRANSLATE_Y, 0.7, 9}},
    {{HR_AUTOCONTRAST, 0.5, 0}, {HR_EQUALIZE, 0.9, 0}},
    {{HR_SHEAR_Y, 0.2, 7}, {HR_POSTERIZE, 0.3, 7}},
    {{HR_SATURATION, 0.4, 3}, {HR_BRIGHTNESS, 0.6, 7}},
    {{HR_SHARPNESS, 0.3, 9}, {HR_BRIGHTNESS, 0.7, 9}},
    {{HR_EQUALIZE, 0.6, 0}, {HR_EQUALIZE, 0.5, 0}},
    {{HR_CONTRAST, 0.6, 7}, {HR_SHARPNESS, 0.6, 5}},
    {{HR_SATURATION, 0.7, 7}, {HR_TRANSLATE_X, 0.5, 8}},
    {{HR_EQUALIZE, 0.3, 0}, {HR_AUTOCONTRAST, 0.4, 0}},
    {{HR_TRANSLATE_Y, 0.4, 3}, {HR_SHARPNESS, 0.2, 6}},
    {{HR_BRIGHTNESS, 0.9, 6}, {HR_SATURATION, 0.2, 8}},
    {{HR_SOLARIZE, 0.5, 2}, {HR_INVERT, 0, 0}},
    {{HR_EQUALIZE, 0.2, 0}, {HR_AUTOCONTRAST, 0.6, 0}},
    {{HR_EQUALIZE, 0.2, 0}, {HR_EQUALIZE, 0.6, 0}},
    {{HR_SATURATION, 0.9, 9}, {HR_EQUALIZE, 0.6, 0}},
    {{HR_AUTOCONTRAST, 0.8, 0}, {HR_SOLARIZE, 0.2, 8}},
    {{HR_BRIGHTNESS, 0.1, 3}, {HR_SATURATION, 0.7, 0}},
    {{HR_SOLARIZE, 0.4, 5}, {HR_AUTOCONTRAST, 0.9, 0}},
    {{HR_TRANSLATE_Y, 0.9, 9}, {HR_TRANSLATE_Y, 0.7, 9}},
    {{HR_AUTOCONTRAST, 0.9, 0}, {HR_SOLARIZE, 0.8, 3}},
    {{HR_EQUALIZE, 0.8, 0}, {HR_INVERT, 0.1, 0}},
    {{HR_TRANSLATE_Y, 0.7, 9}, {HR_AUTOCONTRAST, 0.9, 0}},
};

static const sub_policy svhn[] = {
    {{HR_SHEAR_X, 0.9, 4}, {HR_INVERT, 0.2, 0}},
    {{HR_SHEAR_Y, 0.9, 8}, {HR_INVERT, 0.7, 0}},
    {{HR_EQUALIZE, 0.6, 0}, {HR_SOLARIZE, 0.6, 6}},
    {{HR_INVERT, 0.9, 0}, {HR_EQUALIZE, 0.6, 0}},
    {{HR_EQUALIZE, 0.6, 0}, {HR_ROTATE, 0.9, 3}},
    {{HR_SHEAR_X, 0.9, 4}, {HR_AUTOCONTRAST, 0.8, 0}},
    {{HR_SHEAR_Y, 0.9, 8}, {HR_INVERT, 0.4, 0}},
    {{HR_SHEAR_Y, 0.9, 5}, {HR_SOLARIZE, 0.2, 6}},
    {{HR_INVERT, 0.9, 0}, {HR_AUTOCONTRAST, 0.8, 0}},
    {{HR_EQUALIZE, 0.6, 0}, {HR_ROTATE, 0.9, 3}},
    {{HR_SHEAR_X, 0.9, 4}, {HR_SOLARIZE, 0.3, 3}},
    {{HR_SHEAR_Y, 0.8, 8}, {HR_INVERT, 0.7, 0}},
    {{HR_EQUALIZE, 0.9, 0}, {HR_TRANSLATE_Y, 0.6, 6}},
    {{HR_INVERT, 0.9, 0}, {HR_EQUALIZE, 0.6, 0}},
    {{HR_CONTRAST, 0.3, 3}, {HR_ROTATE, 0.8, 4}},
    {{HR_INVERT, 0.8, 0}, {HR_TRANSLATE_Y, 0, 2}},
    {{HR_SHEAR_Y, 0.7, 6}, {HR_SOLARIZE, 0.4, 8}},
    {{HR_INVERT, 0.6, 0}, {HR_ROTATE, 0.8, 4}},
    {{HR_SHEAR_Y, 0.3, 7}, {HR_TRANSLATE_X, 0.9, 3}},
    {{HR_SHEAR_X, 0.1, 6}, {HR_INVERT, 0.6, 0}},
    {{HR_SOLARIZE, 0.7, 2}, {HR_TRANSLATE_Y, 0.6, 7}},
    {{HR_SHEAR_Y, 0.8, 4}, {HR_INVERT, 0.8, 0}},
    {{HR_SHEAR_X, 0.7, 9}, {HR_TRANSLATE_Y, 0.8, 3}},
    {{HR_SHEAR_Y, 0.8, 5}, {HR_AUTOCONTRAST, 0.7, 0}},
    {{HR_SHEAR_X, 0.7, 2}, {HR_INVERT, 0.1, 0}},
};

/* What EfficientNet was trained with. */
static const sub_policy v0[] = {
    {{HR_EQUALIZE, 0.8, 0}, {HR_SHEAR_Y, 0.8, 4}},
    {{HR_SATURATION, 0.4, 9}, {HR_EQUALIZE, 0.6, 0}},
    {{HR_SATURATION, 0.4, 1}, {HR_ROTATE, 0.6, 8}},
    {{HR_SOLARIZE, 0.8, 3}, {HR_EQUALIZE, 0.4, 0}},
    {{HR_SOLARIZE, 0.4, 2}, {HR_SOLARIZE, 0.6, 2}},
    {{HR_SATURATION, 0.2, 0}, {HR_EQUALIZE, 0.8, 0}},
    {{HR_EQUALIZE, 0.4, 0}, {HR_SOLARIZE_ADD, 0.8, 3}},
    {{HR_SHEAR_X, 0.2, 9}, {HR_ROTATE, 0.6, 8}},
    {{HR_SATURATION, 0.6, 1}, {HR_EQUALIZE, 1, 0}},
    {{HR_INVERT, 0.4, 0}, {HR_ROTATE, 0.6, 0}},
    {{HR_EQUALIZE, 1, 0}, {HR_SHEAR_Y, 0.6, 3}},
    {{HR_SATURATION, 0.4, 7}, {HR_EQUALIZE, 0.6, 0}},
    {{HR_POSTERIZE, 0.4, 6}, {HR_AUTOCONTRAST, 0.4, 0}},
    {{HR_SOLARIZE, 0.6, 8}, {HR_SATURATION, 0.6, 9}},
    {{HR_SOLARIZE, 0.2, 4}, {HR_ROTATE, 0.8, 9}},
    {{HR_ROTATE, 1, 7}, {HR_TRANSLATE_Y, 0.8, 9}},
    {{HR_SHEAR_X, 0, 0}, {HR_SOLARIZE, 0.8, 4}},
    {{HR_SHEAR_Y, 0.8, 0}, {HR_SATURATION, 0.6, 4}},
    {{HR_SATURATION, 1, 0}, {HR_ROTATE, 0.6, 2}},
    {{HR_EQUALIZE, 0.8, 0}, {HR_EQUALIZE, 0, 0}},
    {{HR_EQUALIZE, 1, 0}, {HR_AUTOCONTRAST, 0.6, 0}},
    {{HR_SHEAR_Y, 0.4, 7}, {HR_SOLARIZE_ADD, 0.6, 7}},
    {{HR_POSTERIZE, 0.8, 2}, {HR_SOLARIZE, 0.6, 10}},
    {{HR_SOLARIZE, 0.6, 8}, {HR_EQUALIZE, 0.6, 0}},
    {{HR_SATURATION, 0.8, 6}, {HR_ROTATE, 0.4, 5}},
};

/* The 3-Augment of DeiT III. */
static const sub_policy three[] = {
    {{HR_SOLARIZE, 1, 5}, {HR_IDENTITY, 0, 0}},
    {{HR_DESATURATE, 1, 10}, {HR_IDENTITY, 0, 0}},
    {{HR_RANDOM_BLUR, 1, 10}, {HR_IDENTITY, 0, 0}},
};

typedef struct learnt_policy {
    const sub_policy *rows;
    size_t count;
    bool is_timm;
    hr_kept_bits kept_bits; /* for timm */
} learnt_policy;

#define POLICY_NAMES "imagenet|cifar10|svhn|original|originalr|v0|v0r|3a"
static const learnt_policy policies[] = {
    {.rows = imagenet, .count = HR_COUNT(imagenet)},
    {.rows = cifar10, .count = HR_COUNT(cifar10)},
    {.rows = svhn, .count = HR_COUNT(svhn)},
    {imagenet, HR_COUNT(imagenet), true, HR_BITS_4_TO_8},
    {imagenet, HR_COUNT(imagenet), true, HR_BITS_4_TO_0},
    {v0, HR_COUNT(v0), true, HR_BITS_0_TO_4},
    {v0, HR_COUNT(v0), true, HR_BITS_4_TO_0},
    {.rows = three, .count = HR_COUNT(three), .is_timm = true},
};

typedef struct auto_step {
    hr_policy_step base;
    const hr_literal *string;
    const learnt_policy *policy;
    hr_magnitudes torchvision;
    hr_timm_magnitudes timm;
} auto_step;

static const hr_option options[] = {
    {.name = "policy",
     .help = "torchvision's imagenet, cifar10 or svhn; or timm's original, originalr, v0, v0r or "
             "3a, which may end as in \"v0-mstd0.5\"",
     .type = HR_OPT_ANY,
     .offset = offsetof(auto_step, string),
     .def = "imagenet",
     .flags = HR_POSITIONAL},
    HR_WARP_OPTIONS,
    {0},
};

static const hr_option sections[] = {
    {.name = "mstd",
     .type = HR_OPT_FLOAT,
     .offset = offsetof(auto_step, timm.deviation),
     .max = 0x1p62},
    {0},
};

/* Frozen: the draw for the chance comes first, and if it wins, that for a sign. */
static hr_status apply_as_torchvision(const auto_step *step, policy_entry entry, hr_rng *rng,
                                      hr_picture *picture, hr_error *err)
{
    if (hr_rng_uniform(rng) >= entry.chance) return HR_OK;
    int sign = hr_rng_below(rng, 2) ? -1 : 1;
    double amount =
        hr_torchvision_amount(&step->torchvision, entry.operation, entry.magnitude, sign, picture);
    return hr_apply_operation(&step->base, entry.operation, amount, rng, picture, err);
}

static hr_status change(const hr_image_step *base, hr_rng *rng, hr_picture *picture, hr_error *err)
{
    const auto_step *step = (const auto_step *)base;
    const policy_entry *row = step->policy->rows[hr_rng_below(rng, step->policy->count)];
    hr_status status = HR_OK;
    for (int i = 0; !status && i < 2; i++) {
        if (step->policy->is_timm)
            status = hr_timm_apply(&step->base, &step->timm, row[i].operation, row[i].chance,
                                   row[i].magnitude, rng, picture, err);
        else
            status = apply_as_torchvision(step, row[i], rng, picture, err);
    }
    return status;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    auto_step *step = state;
    int name;
    hr_status status =
        hr_timm_read(step->string, POLICY_NAMES, &name, sections, step, hr_bind_arena(binder), err);
    if (status) return status;
    step->policy = &policies[name];
    if (!step->policy->is_timm && step->timm.deviation > 0)
        return hr_fail(err, HR_EINVAL,
                       "only timm's policies take mstd; its name for ImageNet's is original");
    step->torchvision = hr_usual_magnitudes(TOP_MAGNITUDE);
    step->timm.kept_bits = step->policy->kept_bits;
    step->base.base.change = change;
    step->base.base.moves_at_random = step->policy->rows != three;
    return hr_policy_bind(&step->base, step->policy->is_timm, binder, err);
}

const hr_parser hr_parser_auto_augment = {
    .name = "auto_augment",
    .help = "Applies one of a learnt policy's pairs of operations, as AutoAugment does",
    .options = options,
    .bind = bind,
    HR_IMAGE_PARSER(auto_step),
};
