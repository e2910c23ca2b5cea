/* The little that the library needs to know of UTF-8, which it otherwise takes as bytes. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/error.h"

/* The text after its byte-order mark, if it has one. */
static inline hr_bytes hr_utf8_without_mark(hr_bytes text)
{
    if (!hr_starts_with(text, "\xEF\xBB\xBF", 3)) return text;
    return (hr_bytes){text.data + 3, text.size - 3};
}

/* The size of the text before its first byte that is no part of a character. The text may be cut
 * off inside its last one. */
static inline size_t hr_utf8_valid_size(hr_bytes text)
{
    for (size_t at = 0; at < text.size;) {
        size_t start = at;
        uint8_t first = text.data[at++];
        if (first < 0x80) continue;
        if (first < 0xC2 || first > 0xF4) return start;
        size_t end = HR_MIN(at + 1 + (first >= 0xE0) + (first >= 0xF0), text.size);
        for (; at < end; at++)
            if ((text.data[at] & 0xC0) != 0x80) return start;
    }
    return text.size;
}

static inline size_t hr_ascii_size(hr_bytes text)
{
    size_t at = 0;
    for (; at + 32 <= text.size; at += 32) {
        const uint8_t *words = text.data + at;
        uint64_t all = hr_load_le64(words) | hr_load_le64(words + 8) | hr_load_le64(words + 16) |
                       hr_load_le64(words + 24);
        if (all & 0x8080808080808080) break;
    }
    while (at < text.size && text.data[at] < 0x80) at++;
    return at;
}

/* Whether whole lines are in another encoding. That shows within their first characters outside
 * ASCII, so the rest of them costs nothing. */
static inline bool hr_is_other_than_utf8(hr_bytes lines)
{
    uint8_t sample[65];
    size_t start = hr_ascii_size(lines), left = lines.size - start;
    if (!left) return false;
    size_t size = HR_MIN(left, sizeof sample - 1);
    memcpy(sample, lines.data + start, size);
    /* No character is cut off where the lines themselves end. */
    if (size == left) sample[size++] = '\n';
    return hr_utf8_valid_size((hr_bytes){sample, size}) < size;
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
