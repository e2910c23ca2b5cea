/* Passes over text without decoding it, up to a character that needs a closer look. Two bytes
 * decide, so the neighbours of a stop that has three or four are stops too. */
#pragma once

#include "core/base/error.h"
#include "parsers/tokenizer/unicode/ascii.h"

typedef struct hr_stops {
    uint8_t by_pair[1 << 16]; /* 1 or 0, by a character's first two bytes */
    bool passes_printable;
} hr_stops;

/* Of a zeroed table. All characters beyond U+FFFF are stops. */
void hr_stops_init(hr_stops *stops, bool (*is_stop)(const void *state, uint32_t code),
                   const void *state);

static inline unsigned hr_stops_at(const hr_stops *stops, const uint8_t *at)
{
    return stops->by_pair[hr_load_le16(at)];
}

/* The number of bytes before the first stop, which it copies unless `to` is NULL. It may read 9
 * bytes more, and write 8. */
HR_INLINE size_t hr_stops_pass(const hr_stops *stops, const uint8_t *at, const uint8_t *end,
                               uint8_t *to)
{
    size_t size = 0, most = (size_t)(end - at);
    for (; size < most; size += 8) {
        uint64_t word = hr_load_le64(at + size);
        if (to) hr_store_le64(to + size, word);
        if (stops->passes_printable && !hr_unprintable_bytes(word)) continue;
        unsigned found = 0;
        for (int i = 7; i >= 0; i--) found = 2 * found + hr_stops_at(stops, at + size + i);
        if (!found) continue;
        size += (size_t)__builtin_ctz(found);
        break;
    }
    return HR_MIN(size, most);
}
