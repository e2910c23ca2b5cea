/* The inside of a JSON string that has escapes. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/cpu.h"

/* So many bytes may be written past the end of the text. */
#define HR_UNESCAPE_SLACK 64

/* Copies text and replaces its escapes, up to a quote, an invalid escape or `end`, where it leaves
 * `*at`. Returns the end of the copy. Half of a surrogate pair is encoded as it stands. HR_PAD
 * readable bytes follow `end`. */
uint8_t *hr_json_unescape(const uint8_t **at, const uint8_t *end, uint8_t *to, hr_cpu_flags cpu);

/* The first quote or backslash, or else `end`. */
static inline const uint8_t *hr_json_find_special(const uint8_t *at, const uint8_t *end)
{
    for (; at < end; at += 8) {
        uint64_t quotes = hr_load_le64(at) ^ HR_EACH_BYTE('"');
        uint64_t slashes = hr_load_le64(at) ^ HR_EACH_BYTE('\\');
        /* Only a zero byte gains its top bit when 1 is taken from it. A borrow can mark later bytes
         * too, but not earlier ones. */
        uint64_t zeros =
            ((quotes - HR_EACH_BYTE(1)) & ~quotes) | ((slashes - HR_EACH_BYTE(1)) & ~slashes);
        zeros &= HR_EACH_BYTE(0x80);
        if (zeros) return HR_MIN(at + __builtin_ctzll(zeros) / 8, end);
    }
    return end;
}
