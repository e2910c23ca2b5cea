/* Reads bits, the highest of each byte first. Past the end they are zeros, so a caller need only
 * ask afterwards whether it went too far. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/error.h"

typedef struct hr_flac_bits {
    hr_bytes bytes;
    size_t position; /* in bits */
} hr_flac_bits;

#define HR_FLAC_PEEKED 57

static inline bool hr_flac_overran(const hr_flac_bits *bits)
{
    return bits->position > bits->bytes.size * 8;
}

/* The next HR_FLAC_PEEKED bits or more, at the top, with zeros below them. */
HR_INLINE uint64_t hr_flac_peek(const hr_flac_bits *bits)
{
    size_t at = bits->position / 8;
    uint64_t word = 0;
    if (at + 8 <= bits->bytes.size) {
        word = hr_load_be64(bits->bytes.data + at);
    } else {
        for (int shift = 56; at < bits->bytes.size; at++, shift -= 8)
            word |= (uint64_t)bits->bytes.data[at] << shift;
    }
    return word << bits->position % 8;
}

/* From 0 to 32 bits. */
HR_INLINE uint32_t hr_flac_unsigned(hr_flac_bits *bits, int count)
{
    uint64_t word = hr_flac_peek(bits);
    bits->position += (size_t)count;
    return (uint32_t)(word >> 1 >> (63 - count));
}

/* From 0 to 33 bits. */
HR_INLINE int64_t hr_flac_signed(hr_flac_bits *bits, int count)
{
    int64_t word = (int64_t)hr_flac_peek(bits);
    bits->position += (size_t)count;
    return count ? word >> (64 - count) : 0;
}

/* Counts the zeros before the next one, and passes that too. */
HR_INLINE size_t hr_flac_unary(hr_flac_bits *bits)
{
    size_t start = bits->position;
    uint64_t word;
    while (!(word = hr_flac_peek(bits)) && !hr_flac_overran(bits)) bits->position += HR_FLAC_PEEKED;
    if (word) bits->position += (size_t)__builtin_clzll(word);
    return bits->position++ - start;
}
