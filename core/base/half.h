/* float16 and bfloat16 in plain C, rounding to nearest even. NaNs come out quiet, as from F16C. */
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint32_t hr_float_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float hr_bits_float(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint16_t hr_to_float16(float value)
{
    uint32_t bits = hr_float_bits(value), sign = bits >> 16 & 0x8000, size = bits & 0x7FFFFFFF;
    if (size > 0x7F800000) return (uint16_t)(sign | 0x7E00 | (size >> 13 & 0x3FF));
    if (size >= 0x477FF000) return (uint16_t)(sign | 0x7C00);
    /* Adding 0.5 makes the FPU round a subnormal result into the low bits. */
    if (size < 0x38800000)
        return (uint16_t)(sign | (hr_float_bits(hr_bits_float(size) + 0.5f) - 0x3F000000));
    return (uint16_t)(sign | (size - 0x38000000 + 0xFFF + (size >> 13 & 1)) >> 13);
}

static inline float hr_from_float16(uint16_t half)
{
    uint32_t sign = (uint32_t)(half & 0x8000) << 16, size = half & 0x7FFFu;
    if (size > 0x7C00) return hr_bits_float(sign | 0x7FC00000 | size << 13);
    if (size == 0x7C00) return hr_bits_float(sign | 0x7F800000);
    if (size < 0x400) return hr_bits_float(sign | hr_float_bits((float)size * 0x1p-24f));
    return hr_bits_float(sign | ((size << 13) + 0x38000000));
}

static inline uint16_t hr_to_bfloat16(float value)
{
    uint32_t bits = hr_float_bits(value);
    if ((bits & 0x7FFFFFFF) > 0x7F800000) return (uint16_t)(bits >> 16 | 0x40);
    return (uint16_t)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

static inline float hr_from_bfloat16(uint16_t half)
{
    return hr_bits_float((uint32_t)half << 16);
}
