/* Byte-level tokenizers spell each byte as a visible character. Those of Latin-1 stand for
 * themselves, and the other 68 bytes take U+0100 onwards, in order. */
#pragma once

#include "io/text/utf8.h"

static inline uint32_t hr_byte_character(uint8_t byte)
{
    if (byte <= ' ') return 0x100 + byte;
    if (byte >= 0x7F && byte <= 0xA0) return 0x121 + (byte - 0x7F);
    return byte == 0xAD ? 0x143 : byte;
}

/* -1 if the character stands for no byte. */
static inline int hr_character_byte(uint32_t code)
{
    if (code < 0x100) return hr_byte_character((uint8_t)code) == code ? (int)code : -1;
    if (code <= 0x120) return (int)code - 0x100;
    if (code <= 0x142) return (int)code - 0x121 + 0x7F;
    return code == 0x143 ? 0xAD : -1;
}

/* Writes up to two bytes for each, and returns their end. */
static inline uint8_t *hr_spell_bytes(hr_bytes bytes, uint8_t *to)
{
    for (size_t i = 0; i < bytes.size; i++) to = hr_utf8_put(to, hr_byte_character(bytes.data[i]));
    return to;
}
