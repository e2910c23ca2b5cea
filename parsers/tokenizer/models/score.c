/* serde_json takes the digits that fit into 64 bits, rounds them to a double, and then multiplies
 * or divides that by a power of ten. */
#include "parsers/tokenizer/models/score.h"

#include "core/base/error.h"
#include "core/base/number.h"

#include <math.h>
#include <stdio.h>

#define LARGEST_POWER 308

static double power_of_ten(unsigned exponent)
{
    static const double exact[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                   1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                   1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (exponent < HR_COUNT(exact)) return exact[exponent];
    char text[16];
    double power = INFINITY;
    hr_parse_double(text, (size_t)snprintf(text, sizeof text, "1e%u", exponent), &power);
    return power;
}

/* Passes a run of digits, and appends those that fit to `*digits`. Returns how many did. */
static int64_t take_digits(const uint8_t **at, const uint8_t *end, uint64_t *digits)
{
    int64_t taken = 0;
    for (bool fits = true; *at < end && (uint8_t)(**at - '0') <= 9; ++*at) {
        uint64_t longer = 0;
        fits = fits && !__builtin_mul_overflow(*digits, 10, &longer) &&
               !__builtin_add_overflow(longer, **at - '0', &longer);
        if (fits) *digits = longer;
        taken += fits;
    }
    return taken;
}

bool hr_score_parse(hr_bytes number, double *score)
{
    const uint8_t *at = number.data, *end = at + number.size;
    bool negative = *at == '-';
    const uint8_t *whole = at += negative;
    uint64_t digits = 0;
    int64_t taken = take_digits(&at, end, &digits);
    if (!taken) return false;
    int64_t exponent = at - whole - taken;
    if (at < end && *at == '.') {
        at++;
        exponent -= take_digits(&at, end, &digits);
    }
    if (at < end) {
        bool down = *++at == '-';
        at += *at == '-' || *at == '+';
        uint64_t written = 0;
        take_digits(&at, end, &written);
        exponent += (down ? -1 : 1) * (int64_t)HR_MIN(written, INT32_MAX);
    }

    double value = (double)digits;
    for (; value != 0 && exponent < -LARGEST_POWER; exponent += LARGEST_POWER) value /= 1e308;
    if (value != 0 && exponent > LARGEST_POWER) return false;
    if (value != 0)
        value = exponent < 0 ? value / power_of_ten((unsigned)-exponent)
                             : value * power_of_ten((unsigned)exponent);
    *score = negative ? -value : value;
    return isfinite(value);
}
