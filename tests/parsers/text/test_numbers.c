#include "core/base/alloc.h"
#include "core/base/half.h"
#include "core/random/rng.h"
#include "parsers/text/numbers.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static hr_number_result read_text(const char *text, hr_dtype dtype, void *output)
{
    char padded[256 + HR_PAD];
    memset(padded, '7', sizeof padded);
    size_t size = strlen(text);
    memcpy(padded, text, size); /* NOLINT(bugprone-not-null-terminated-result) */
    return hr_read_number((hr_bytes){(uint8_t *)padded, size}, '.', dtype, output);
}

static void check_float(const char *text)
{
    float narrow, right_narrow = strtof(text, NULL);
    double wide, right_wide = strtod(text, NULL);
    hr_number_result first = read_text(text, HR_FLOAT32, &narrow);
    hr_number_result second = read_text(text, HR_FLOAT64, &wide);
    bool right = isinf(right_narrow) ? first == HR_NUMBER_OUT_OF_RANGE
                                     : (first == HR_NUMBER_OK || first == HR_NUMBER_ROUNDED) &&
                                           hr_float_bits(narrow) == hr_float_bits(right_narrow);
    right &= (second == HR_NUMBER_OK || second == HR_NUMBER_ROUNDED) &&
             hr_load_le64(&wide) == hr_load_le64(&right_wide);
    if (!right) cr_assert_fail("%s was misread", text);
}

Test(numbers, floats_are_correctly_rounded)
{
    hr_rng rng = {3};
    char text[256];
    for (int round = 0; round < 40000; round++) {
        uint32_t bits = (uint32_t)hr_rng_below(&rng, 0x7F7FFFFF);
        if (round % 2) bits = 0x38000000 + bits % 0x10000000;
        /* Halfway between two floats is where rounding twice goes wrong. */
        double tie = ((double)hr_bits_float(bits) + hr_bits_float(bits + 1)) / 2;
        int digits = (int)hr_rng_below(&rng, 30);
        (void)snprintf(text, sizeof text, "%.*e", digits, tie);
        check_float(text);
        (void)snprintf(text, sizeof text, "%.*f", digits, -tie);
        check_float(text);
    }
    static const char *const edges[] = {"-0",
                                        ".5",
                                        "5.",
                                        "+1E+2",
                                        "1e-46",
                                        "1e-400",
                                        "0e999999999999",
                                        "3.4028235e38",
                                        "3.4028236e38",
                                        "1.4e-45",
                                        "9007199254740993"};
    for (size_t i = 0; i < HR_COUNT(edges); i++) check_float(edges[i]);
}

Test(numbers, what_does_not_fit_is_refused)
{
    static const struct {
        const char *text;
        hr_dtype dtype;
        hr_number_result result;
        uint64_t bits;
    } cases[] = {
        {"9223372036854775807", HR_INT64, HR_NUMBER_OK, INT64_MAX},
        {"-9223372036854775808", HR_INT64, HR_NUMBER_OK, (uint64_t)INT64_MIN},
        {"9223372036854775808", HR_INT64, HR_NUMBER_OUT_OF_RANGE, 0},
        {"18446744073709551615", HR_UINT64, HR_NUMBER_OK, UINT64_MAX},
        {"18446744073709551616", HR_UINT64, HR_NUMBER_OUT_OF_RANGE, 0},
        {"100000000000000000000", HR_UINT64, HR_NUMBER_OUT_OF_RANGE, 0},
        {"-1", HR_UINT8, HR_NUMBER_OUT_OF_RANGE, 0},
        {"128", HR_INT8, HR_NUMBER_OUT_OF_RANGE, 0},
        {"\xE2\x88\x92"
         "128",
         HR_INT8, HR_NUMBER_OK, 0x80},
        {"3.000000000000000000000000e+02", HR_INT32, HR_NUMBER_OK, 300},
        {"3.5", HR_INT32, HR_NUMBER_NOT_WHOLE, 0},
        {"nan", HR_INT32, HR_NUMBER_NOT_WHOLE, 0},
        {"16777216", HR_FLOAT32, HR_NUMBER_OK, 0x4B800000},
        {"16777217", HR_FLOAT32, HR_NUMBER_ROUNDED, 0x4B800000},
        {"16777217.0", HR_FLOAT32, HR_NUMBER_ROUNDED, 0x4B800000},
        {"-Infinity", HR_FLOAT32, HR_NUMBER_OK, 0xFF800000},
    };
    uint64_t bits;
    for (size_t i = 0; i < HR_COUNT(cases); i++) {
        bits = 0;
        cr_assert_eq(read_text(cases[i].text, cases[i].dtype, &bits), cases[i].result, "%s",
                     cases[i].text);
        cr_assert_eq(bits, cases[i].bits, "%s", cases[i].text);
    }
    static const char *const others[] = {"",      "-",   ".",    "e5",  "1e", "1e+",
                                         "1.2.3", "--1", "0x10", "1 2", "1,5"};
    for (size_t i = 0; i < HR_COUNT(others); i++)
        cr_assert_eq(read_text(others[i], HR_FLOAT32, &bits), HR_NUMBER_INVALID, "%s", others[i]);
}
