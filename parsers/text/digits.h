/* Eight characters at a time, in a 64-bit word whose lowest byte comes first. */
#pragma once

#include "core/base/bytes.h"

/* The values of the first `count` (1 to 8) characters, after leading zeros. XOR with '0' maps the
 * digits, and nothing else, to 0 to 9. The shift is by 64 - 8 * count bits. */
static inline uint64_t hr_digits_load(const uint8_t *text, size_t count)
{
    return (hr_load_le64(text) ^ HR_EACH_BYTE('0')) << (-count * 8 & 63);
}

/* The top bit of each byte that is no decimal digit. Adding 0x80 - 10 sets it from 10 on, and with
 * the top bits masked off first no sum carries into the next byte. */
static inline uint64_t hr_digits_others(uint64_t digits)
{
    return (((digits & HR_EACH_BYTE(0x7F)) + HR_EACH_BYTE(0x80 - 10)) | digits) &
           HR_EACH_BYTE(0x80);
}

/* The number that eight digits spell. A product with 1 + (R << W) adds R times each field of W bits
 * to the next one, which is less significant; the shift and the mask keep every other sum. So three
 * rounds join digits into pairs, pairs into fours and fours into one. */
static inline uint64_t hr_digits_value(uint64_t digits)
{
    uint64_t pairs = (digits * (1 + (10 << 8)) >> 8) & 0x00FF00FF00FF00FF;
    uint64_t fours = (pairs * (1 + (100 << 16)) >> 16) & 0x0000FFFF0000FFFF;
    return fours * (1 + ((uint64_t)10000 << 32)) >> 32;
}

/* With at most seven digits, a product with one of these rounds to the same float32 as the exact
 * quotient: it is off by 2^-52, and no such quotient comes within 2^-49 of a tie. */
#define HR_TENTHS 1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7

/* From the least power on: enough for every normal float32 with up to 20 digits. */
enum { HR_LEAST_POWER = -57, HR_GREATEST_POWER = 38 };
extern const double hr_powers_of_ten[];

/* float32 holds every whole number up to this one. */
#define HR_FLOAT32_WHOLE (1 << 24)
