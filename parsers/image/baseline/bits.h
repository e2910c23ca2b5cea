/* Reading bits, highest first. It loads up to 16 bytes beyond the last one used. */
#pragma once

#include "core/bytes.h"

typedef struct hr_bit_reader {
    uint64_t bits; /* the next `count`, from the top */
    unsigned count;
    const uint8_t *next;
} hr_bit_reader;

/* Makes `count` at least 56. */
static inline void hr_bits_fill(hr_bit_reader *reader)
{
    reader->bits |= hr_load_be64(reader->next) >> reader->count;
    reader->next += (reader->count ^ 63) >> 3;
    reader->count |= 56;
}

static inline void hr_bits_skip(hr_bit_reader *reader, unsigned count)
{
    reader->bits <<= count;
    reader->count -= count;
}

/* With at least 49 bits. */
static inline hr_bit_reader hr_bits_at(const uint8_t *data, uint32_t position)
{
    const uint8_t *at = data + position / 8;
    return (hr_bit_reader){hr_load_be64(at) << position % 8, 56 - position % 8, at + 7};
}

static inline uint32_t hr_bits_position(const hr_bit_reader *reader, const uint8_t *data)
{
    return (uint32_t)(reader->next - data) * 8 - reader->count;
}
