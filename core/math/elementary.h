/* Elementary functions with the same bits on every platform, which libm's do not have. They are
 * series, and so meant for tables and parameters rather than for inner loops. */
#pragma once

typedef struct hr_angle {
    double cosine, sine;
} hr_angle;

/* Both are multiples of 2^-40, so quarter turns are exact. */
hr_angle hr_angle_of(double degrees);
/* The natural logarithm of a positive, finite number. */
double hr_log(double x);
/* For an `x` within 700 of 0. */
double hr_exp(double x);
