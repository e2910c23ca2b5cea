/* The operations from which rand_augment, trivial_augment and auto_augment choose. */
#pragma once

#include "parsers/image/augment/pixels.h"

/* In the comments, what an amount is. Frozen: torchvision's two random policies pick one of the
 * first HR_TORCHVISION_OPERATIONS by its number. */
typedef enum hr_operation {
    HR_IDENTITY,
    HR_SHEAR_X, /* pixels across, for each one down */
    HR_SHEAR_Y,
    HR_TRANSLATE_X, /* pixels to the left */
    HR_TRANSLATE_Y,
    HR_ROTATE,     /* degrees, anticlockwise */
    HR_BRIGHTNESS, /* a factor, as for the next three */
    HR_SATURATION,
    HR_CONTRAST,
    HR_SHARPNESS,
    HR_POSTERIZE, /* bits kept */
    HR_SOLARIZE,  /* the threshold */
    HR_AUTOCONTRAST,
    HR_EQUALIZE,
    HR_INVERT,
    HR_SOLARIZE_ADD, /* levels added to the lower half */
    HR_DESATURATE,   /* the share of grey */
    HR_BLUR,         /* the deviation in pixels */
    HR_RANDOM_BLUR,  /* the greatest deviation */
} hr_operation;
#define HR_TORCHVISION_OPERATIONS (HR_EQUALIZE + 1)

/* The state of such a step starts with this. */
typedef struct hr_policy_step {
    hr_image_step base;
    int interpolation; /* in HR_WARP_OPTIONS */
    hr_ints fill_option;
    uint8_t fill[3];
    /* Frozen: the nearest and bilinear pixels of torchvision's two random policies are those of
     * hr_apply_warp(). */
    bool has_frozen_warps;
} hr_policy_step;

#define HR_WARP_OPTIONS                                                                            \
    {.name = "interpolation",                                                                      \
     .help = "For moving all but masks; random is bilinear or bicubic, and auto is nearest, or "   \
             "random for a policy of timm",                                                        \
     .type = HR_OPT_CHOICE,                                                                        \
     .offset = offsetof(hr_policy_step, interpolation),                                            \
     .def = "auto",                                                                                \
     .choices = HR_INTERPOLATION_CHOICES},                                                         \
    {                                                                                              \
        .name = "fill",                                                                            \
        .help = "The level of what moves into view: one number, or one per channel (0, or "        \
                "ImageNet's mean for a policy of timm)",                                           \
        .type = HR_OPT_INTS, .offset = offsetof(hr_policy_step, fill_option), .min = 0, .max = 255 \
    }

/* Binds the input and the output, and settles those options. The step has set its `change`. */
hr_status hr_policy_bind(hr_policy_step *step, bool is_timm, hr_binder *binder, hr_error *err);

/* Frozen: a warp with interpolation=random makes one draw, and so does HR_RANDOM_BLUR. */
hr_status hr_apply_operation(const hr_policy_step *step, hr_operation operation, double amount,
                             hr_rng *rng, hr_picture *picture, hr_error *err);
