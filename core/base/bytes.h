/* Spans of bytes, and unaligned integers in them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "headrace needs a little-endian CPU");

#define HR_EACH_BYTE(byte) (0x0101010101010101u * (byte))

typedef struct hr_bytes {
    const uint8_t *data;
    size_t size;
} hr_bytes;

static inline bool hr_starts_with(hr_bytes bytes, const char *prefix, size_t size)
{
    return bytes.size >= size && memcmp(bytes.data, prefix, size) == 0;
}

#define HR_DEFINE_INTEGER_ACCESS(bits)                                   \
    static inline uint##bits##_t hr_load_le##bits(const void *at)        \
    {                                                                    \
        uint##bits##_t value;                                            \
        memcpy(&value, at, sizeof value);                                \
        return value;                                                    \
    }                                                                    \
    static inline uint##bits##_t hr_load_be##bits(const void *at)        \
    {                                                                    \
        return __builtin_bswap##bits(hr_load_le##bits(at));              \
    }                                                                    \
    static inline void hr_store_le##bits(void *at, uint##bits##_t value) \
    {                                                                    \
        memcpy(at, &value, sizeof value);                                \
    }                                                                    \
    static inline void hr_store_be##bits(void *at, uint##bits##_t value) \
    {                                                                    \
        hr_store_le##bits(at, __builtin_bswap##bits(value));             \
    }
HR_DEFINE_INTEGER_ACCESS(16)
HR_DEFINE_INTEGER_ACCESS(32)
HR_DEFINE_INTEGER_ACCESS(64)

/* Reads a protobuf varint and moves `*at` past it. False if it is cut off or too long. */
static inline bool hr_read_varint(const uint8_t **at, const uint8_t *end, uint64_t *value)
{
    *value = 0;
    for (int shift = 0; shift < 64 && *at < end; shift += 7) {
        uint8_t byte = *(*at)++;
        *value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) return true;
    }
    return false;
}

/* Writes at most 10 bytes, and returns their end. */
static inline uint8_t *hr_write_varint(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7) *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}
