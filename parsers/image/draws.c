#include "parsers/image/draws.h"

#include <math.h>

hr_status hr_check_range(const char *name, hr_floats range, hr_error *err)
{
    if (range.count == 2 && range.items[0] <= range.items[1]) return HR_OK;
    return hr_fail(err, HR_EINVAL, "%s must be [least, greatest]", name);
}

hr_status hr_box_shapes_init(hr_box_shapes *shapes, hr_error *err)
{
    hr_status status = hr_check_range("scale", shapes->scale, err);
    if (!status) status = hr_check_range("ratio", shapes->ratio, err);
    if (status) return status;
    double root = shapes->ratio.items[1] / shapes->ratio.items[0];
    for (int bit = 0; bit < HR_RATIO_BITS; bit++) {
        root = sqrt(root);
        shapes->roots[bit] = root;
    }
    return HR_OK;
}

/* Square roots are rounded exactly, unlike exp() and log(). */
static double draw_ratio(const hr_box_shapes *shapes, hr_rng *rng)
{
    uint64_t exponent = hr_rng_next(rng);
    double ratio = shapes->ratio.items[0];
    for (int bit = 0; bit < HR_RATIO_BITS; bit++) {
        const double factors[2] = {1, shapes->roots[bit]};
        ratio *= factors[exponent >> (63 - bit) & 1];
    }
    return ratio;
}

void hr_draw_box(const hr_box_shapes *shapes, hr_rng *rng, double image_area, double sides[2])
{
    double area = image_area * hr_draw_between(rng, shapes->scale.items[0], shapes->scale.items[1]);
    double ratio = draw_ratio(shapes, rng);
    sides[0] = nearbyint(sqrt(area * ratio));
    sides[1] = nearbyint(sqrt(area / ratio));
}

/* For a base within [0, 1]: squares for the exponent's whole part, and roots for its fraction.
 * Frozen: 32 bits of the fraction count. */
static double power(double base, double exponent)
{
    double result = 1, square = base, root = base;
    for (uint32_t whole = (uint32_t)exponent; whole; whole >>= 1, square *= square)
        if (whole & 1) result *= square;
    for (uint32_t fraction = (uint32_t)(uint64_t)(exponent * 0x1p32); fraction; fraction <<= 1) {
        root = sqrt(root);
        if (fraction >> 31) result *= root;
    }
    return result;
}

/* A bell is drawn by rejection under its density, and a trough by Johnk's method. */
double hr_draw_beta(hr_rng *rng, double alpha)
{
    for (;;) {
        double x = hr_rng_uniform(rng), y = hr_rng_uniform(rng);
        if (alpha >= 1) {
            if (y < power(4 * x * (1 - x), alpha - 1)) return x;
            continue;
        }
        x = power(x, 1 / alpha);
        y = power(y, 1 / alpha);
        if (x + y > 0 && x + y <= 1) return x / (x + y);
    }
}
