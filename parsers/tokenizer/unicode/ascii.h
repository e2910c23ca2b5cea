/* Eight bytes of text at a time, in a word. A mask has the top bit of each byte that it marks. */
#pragma once

#include "core/base/bytes.h"

#define HR_TOP_BITS HR_EACH_BYTE(0x80)

static inline bool hr_is_printable(uint8_t byte)
{
    return byte >= ' ' && byte <= '~';
}

/* In the next two masks the first mark is exact, and those after it are arbitrary. */

/* The bytes other than space to tilde. */
static inline uint64_t hr_unprintable_bytes(uint64_t word)
{
    return (word | (word + HR_EACH_BYTE(1)) | ~(word + HR_EACH_BYTE(0x80 - ' '))) & HR_TOP_BITS;
}

static inline uint64_t hr_bytes_equal_to(uint64_t word, uint8_t byte)
{
    word ^= HR_EACH_BYTE(byte);
    return (word - HR_EACH_BYTE(1)) & ~word & HR_TOP_BITS;
}

/* From 0 to 8, without a branch. */
static inline size_t hr_bytes_before_mark(uint64_t mask)
{
    return ((size_t)__builtin_ctzll(mask >> 7 | (uint64_t)1 << 63) + 1) / 8;
}

/* Right up to the first byte beyond ASCII. */
static inline uint64_t hr_lower_word(uint64_t word)
{
    uint64_t capitals = (word + HR_EACH_BYTE(0x80 - 'A')) & ~(word + HR_EACH_BYTE(0x7F - 'Z'));
    return word | (capitals & HR_TOP_BITS) >> 2;
}

/* Copies the printable ASCII at `*at`, and moves past it. It may read and write 8 bytes more. */
static inline uint8_t *hr_copy_printable(const uint8_t **at, const uint8_t *end, bool lowers,
                                         uint8_t *to)
{
    const uint8_t *from = *at;
    for (;; from += 8, to += 8) {
        uint64_t word = hr_load_le64(from), mask = hr_unprintable_bytes(word);
        hr_store_le64(to, lowers ? hr_lower_word(word) : word);
        if (!mask && end - from > 8) continue;
        size_t size = hr_bytes_before_mark(mask), left = (size_t)(end - from);
        if (size > left) size = left;
        *at = from + size;
        return to + size;
    }
}
