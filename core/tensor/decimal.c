#include "core/tensor/decimal.h"

#include "core/base/number.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define WORDS (HR_DECIMAL_MAX_BYTES / 8)
/* A word holds this power of five, and this many digits. */
#define MOST_FIVES 27
#define WORD_DIGITS 19
#define TEN_TO_WORD_DIGITS 10000000000000000000u
#define EXACT_IN_A_DOUBLE ((int64_t)1 << 53)

typedef unsigned __int128 uint128;

/* Dividing by ten is dividing by five, and changing the exponent. The number is shifted so that
 * the quotient has over 64 bits, and a remainder sets the lowest. So it is rounded only once. */
static double divide(uint64_t low, uint64_t high, int scale)
{
    if (!low && !high) return 0;
    uint64_t fives = 1;
    for (uint64_t power = 5, bits = (uint64_t)scale; bits; bits >>= 1, power *= power)
        if (bits & 1) fives *= power;
    uint64_t shift = (uint64_t)(high ? __builtin_clzll(high) : 64 + __builtin_clzll(low));
    uint128 number = ((uint128)high << 64 | low) << shift, quotient = number / fives;
    uint64_t exponent = (1023 - shift - (uint64_t)scale) << 52;
    double factor;
    memcpy(&factor, &exponent, sizeof factor);
    return (double)(quotient | (quotient * fives != number)) * factor;
}

static double parse_digits(uint64_t words[WORDS], int32_t scale)
{
    uint64_t pieces[WORDS + 1];
    for (int piece = 0; piece <= WORDS; piece++) {
        uint128 rest = 0;
        for (int i = WORDS - 1; i >= 0; i--) {
            rest = rest << 64 | words[i];
            words[i] = (uint64_t)(rest / TEN_TO_WORD_DIGITS);
            rest %= TEN_TO_WORD_DIGITS;
        }
        pieces[piece] = (uint64_t)rest;
    }
    char text[(WORDS + 1) * WORD_DIGITS + sizeof "e-2147483648"];
    size_t length = 0;
    for (int piece = WORDS; piece >= 0; piece--)
        length += (size_t)snprintf(text + length, sizeof text - length, "%0*" PRIu64, WORD_DIGITS,
                                   pieces[piece]);
    length += (size_t)snprintf(text + length, sizeof text - length, "e%" PRId64, -(int64_t)scale);
    double value = 0;
    (void)hr_parse_double(text, length, &value);
    return value;
}

static double convert_any(const uint8_t *bytes, size_t size, int32_t scale)
{
    bool is_negative = bytes[size - 1] & 0x80;
    uint64_t words[WORDS];
    memset(words, is_negative ? 0xFF : 0, sizeof words);
    memcpy(words, bytes, size);
    for (int i = 0, carry = 1; is_negative && i < WORDS; i++) {
        words[i] = ~words[i] + (uint64_t)carry;
        carry = carry && !words[i];
    }
    bool is_usual = !words[2] && !words[3] && scale >= 0 && scale <= MOST_FIVES;
    double magnitude = is_usual ? divide(words[0], words[1], scale) : parse_digits(words, scale);
    return is_negative ? -magnitude : magnitude;
}

/* Where both numbers are doubles exactly, one division rounds correctly. */
double hr_decimal_to_double(const uint8_t *bytes, size_t size, int32_t scale)
{
    static const double tens[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                  1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (scale < 0 || (size_t)scale >= sizeof tens / sizeof *tens)
        return convert_any(bytes, size, scale);
    int64_t whole = bytes[size - 1] & 0x80 ? -1 : 0;
    for (size_t i = size; i--;) {
        whole = whole * 256 + bytes[i];
        if (whole > EXACT_IN_A_DOUBLE || whole < -EXACT_IN_A_DOUBLE)
            return convert_any(bytes, size, scale);
    }
    return (double)whole / tens[scale];
}
