#include "core/base/number.h"
#include "core/random/rng.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

Test(number, decimals_of_any_length_are_those_of_strtod)
{
    hr_rng rng = {1};
    for (int round = 0; round < 20000; round++) {
        char text[24] = "-";
        size_t first = hr_rng_below(&rng, 2), length = first + 2 + hr_rng_below(&rng, 19);
        for (size_t at = first; at < length; at++) text[at] = (char)('0' + hr_rng_below(&rng, 10));
        size_t point = first + hr_rng_below(&rng, 20);
        if (point < length) text[point] = '.';
        double got, wanted = strtod(text, NULL);
        if (!hr_parse_double(text, length, &got) || got != wanted || !signbit(got) != !first)
            cr_assert_fail("%s", text);
    }
}

Test(number, what_is_nearly_a_decimal_is_refused)
{
    const char *const texts[] = {"", "-", ".", "-.", "1.2.3", "1..", "--1", "1-", "1 ", "0x1"};
    double value;
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        cr_assert_not(hr_parse_double(texts[i], strlen(texts[i]), &value), "%s", texts[i]);
}
