/* The strict check of UTF-8, after which no component need look out for broken characters. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/cpu.h"

/* The size of the text before its first character that is broken, cut off, longer than it need be,
 * a surrogate or past U+10FFFF. */
typedef size_t hr_utf8_check_kernel(hr_bytes text);

hr_utf8_check_kernel *hr_utf8_check_select(hr_cpu_flags cpu);

/* Of a character in valid UTF-8, by its first byte. */
static inline size_t hr_utf8_size(uint8_t first)
{
    return 1u + (first >= 0xC0) + (first >= 0xE0) + (first >= 0xF0);
}

static inline bool hr_utf8_continues(uint8_t byte)
{
    return (byte & 0xC0) == 0x80;
}
