#include "core/math/elementary.h"

#include <math.h>

/* Frozen: the output of steps depends on the precision of these series. */
#define SERIES_TERMS 32
#define SINE_UNITS 0x1p40

hr_angle hr_angle_of(double degrees)
{
    degrees -= 360 * nearbyint(degrees / 360);
    double angle = degrees * (M_PI / 180), term = 1, sums[4] = {0};
    /* The terms of exp(i angle) go to +cos, +sin, -cos and -sin in turn. */
    for (int n = 0; n < SERIES_TERMS; n++) {
        sums[n % 4] += term;
        term *= angle / (n + 1);
    }
    return (hr_angle){nearbyint((sums[0] - sums[2]) * SINE_UNITS) / SINE_UNITS,
                      nearbyint((sums[1] - sums[3]) * SINE_UNITS) / SINE_UNITS};
}

/* With x = 2^e * m, the result is e * ln 2 + 2 * atanh((m - 1) / (m + 1)). */
double hr_log(double x)
{
    int exponent;
    double mantissa = frexp(x, &exponent);
    if (mantissa < M_SQRT1_2) mantissa *= 2, exponent--;
    double s = (mantissa - 1) / (mantissa + 1), sum = 0;
    for (int n = SERIES_TERMS - 1; n > 0; n -= 2) sum = sum * s * s + 2.0 / n;
    return exponent * M_LN2 + s * sum;
}

double hr_exp(double x)
{
    double exponent = nearbyint(x / M_LN2), rest = x - exponent * M_LN2, sum = 1;
    for (int n = SERIES_TERMS; n > 0; n--) sum = 1 + sum * rest / n;
    return ldexp(sum, (int)exponent);
}
