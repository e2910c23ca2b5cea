/* DELTA_BINARY_PACKED. Functions give false if it is malformed or ends early. */
#pragma once

#include "readers/parquet/encodings/kernels.h"

/* A miniblock's length is a multiple of this. */
#define HR_DELTA_GROUP 32

/* HR_PAD readable bytes must follow its input. Sums wrap around, as the format wants. */
typedef struct hr_delta {
    const uint8_t *at, *end;
    const hr_page_kernels *kernels;
    uint64_t miniblock_length, miniblocks;
    uint64_t left; /* of all values, those not yet decoded */
    uint64_t last, least_delta;
    const uint8_t *widths;
    uint64_t widths_left, miniblock_left;
    int width;
    uint64_t decoded[HR_DELTA_GROUP];
    size_t next, count; /* among those */
} hr_delta;

bool hr_delta_start(hr_delta *delta, hr_bytes input, const hr_page_kernels *kernels);
/* Where the input of one that has just started ends. NULL if it is malformed. */
const uint8_t *hr_delta_end(const hr_delta *delta);
/* `size` is 4 or 8. A NULL `to` skips. */
bool hr_delta_read(hr_delta *delta, size_t count, size_t size, void *to);
bool hr_delta_refill(hr_delta *delta);

static inline bool hr_delta_next(hr_delta *delta, uint32_t *value)
{
    if (delta->next == delta->count && !hr_delta_refill(delta)) return false;
    *value = (uint32_t)delta->decoded[delta->next++];
    return true;
}
