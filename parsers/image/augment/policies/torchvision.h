/* What torchvision means by the magnitude of an operation. */
#pragma once

#include "parsers/image/augment/policies/operations.h"

/* The top magnitude, and its amounts. Frozen: each policy has torchvision's values. */
typedef struct hr_magnitudes {
    int top;
    double shear, degrees, enhancement;
    double shift_pixels, shift_share; /* added up */
    int dropped_bits;
} hr_magnitudes;

/* Those of AutoAugment and RandAugment, which differ only in their `top`. */
hr_magnitudes hr_usual_magnitudes(int top);

/* `sign` is 1 or -1. */
double hr_torchvision_amount(const hr_magnitudes *magnitudes, hr_operation operation, int magnitude,
                             int sign, const hr_picture *picture);
