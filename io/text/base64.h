/* Base64, with the standard digits. */
#pragma once

#include "core/base/bytes.h"

/* Stops at the padding, or at any other byte that is no digit. Returns the size. */
static inline size_t hr_base64_decode(hr_bytes text, uint8_t *to)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    size_t size = 0;
    uint32_t bits = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char *digit = memchr(digits, text.data[i], sizeof digits - 1);
        if (!digit) break;
        bits = bits << 6 | (uint32_t)(digit - digits);
        if (i % 4) to[size++] = (uint8_t)(bits >> 2 * (3 - i % 4));
    }
    return size;
}
