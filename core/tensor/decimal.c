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

double hr_decimal_to_double(const uint8_t *bytes, size_t size, int32_t scale)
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
