/* Marks the bytes of a text that are in two sets of ASCII characters, a window at a time. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/cpu.h"

#define HR_BYTE_WINDOW 64

/* Zeroed is two empty sets. */
typedef struct hr_byte_sets {
    uint8_t columns[2][16]; /* by a byte's low half, a bit for each high half */
    uint8_t members[128];   /* a bit for each set */
} hr_byte_sets;

static inline void hr_byte_sets_add(hr_byte_sets *sets, int set, uint8_t byte)
{
    sets->columns[set][byte & 15] |= (uint8_t)(1 << (byte >> 4));
    sets->members[byte] |= (uint8_t)(1 << set);
}

/* Each has a bit for each byte. */
typedef struct hr_byte_marks {
    uint64_t in_set[2], beyond_ascii;
    uint64_t starts; /* of characters */
} hr_byte_marks;

/* Marks from 1 to HR_BYTE_WINDOW bytes. It may read a whole window. */
typedef hr_byte_marks hr_byte_marker(const hr_byte_sets *sets, const uint8_t *bytes, size_t size);

hr_byte_marker *hr_byte_marker_select(hr_cpu_flags cpu);
