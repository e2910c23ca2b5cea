#include "parsers/image/augment/policies/torchvision.h"

#include <math.h>

hr_magnitudes hr_usual_magnitudes(int top)
{
    return (hr_magnitudes){.top = top,
                           .shear = 0.3,
                           .degrees = 30,
                           .enhancement = 0.9,
                           .shift_share = 150.0 / 331,
                           .dropped_bits = 4};
}

/* A point of torch.linspace(0, end, top + 1), which counts in float32 from the nearer end. */
static double scaled(double end, int magnitude, int top)
{
    float step = (float)end / (float)top;
    if (magnitude < (top + 1) / 2) return step * (float)magnitude;
    return (float)((float)end - (double)step * (top - magnitude));
}

double hr_torchvision_amount(const hr_magnitudes *magnitudes, hr_operation operation, int magnitude,
                             int sign, const hr_picture *picture)
{
    int top = magnitudes->top;
    int side = operation == HR_TRANSLATE_X ? hr_picture_width(picture) : hr_picture_height(picture);
    double shift = magnitudes->shift_pixels + magnitudes->shift_share * side;
    switch (operation) {
    case HR_SHEAR_X:
    case HR_SHEAR_Y: return sign * scaled(magnitudes->shear, magnitude, top);
    case HR_TRANSLATE_X:
    case HR_TRANSLATE_Y: return -sign * trunc(scaled(shift, magnitude, top));
    case HR_ROTATE: return sign * scaled(magnitudes->degrees, magnitude, top);
    case HR_POSTERIZE: return 8 - nearbyint((double)magnitudes->dropped_bits * magnitude / top);
    case HR_SOLARIZE: return 255 - scaled(255, magnitude, top);
    default: return 1 + sign * scaled(magnitudes->enhancement, magnitude, top);
    }
}
