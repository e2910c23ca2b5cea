/* The little that the library needs to know of UTF-8, which it otherwise takes as bytes. */
#pragma once

#include "core/base/bytes.h"

/* The text after its byte-order mark, if it has one. */
static inline hr_bytes hr_utf8_without_mark(hr_bytes text)
{
    if (!hr_starts_with(text, "\xEF\xBB\xBF", 3)) return text;
    return (hr_bytes){text.data + 3, text.size - 3};
}

/* Writes the 1 to 4 bytes of a code point up to 0x10FFFF, and returns their end. Unlike iconv, it
 * takes half of a surrogate pair, which an escape in JSON may stand for. */
static inline uint8_t *hr_utf8_put(uint8_t *to, uint32_t code)
{
    static const uint8_t first_bits[] = {0, 0xC0, 0xE0, 0xF0};
    int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *to++ = (uint8_t)(first_bits[following] | code >> (6 * following));
    for (int i = following - 1; i >= 0; i--) *to++ = (uint8_t)(0x80 | (code >> (6 * i) & 0x3F));
    return to;
}
