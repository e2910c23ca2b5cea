#pragma once

#include <stdint.h>

/* The range that holds `value`, where `starts` gives the ascending starts of `count` ranges. Empty
 * ranges are passed over. */
static inline int64_t hr_range_of(const int64_t *starts, int64_t count, int64_t value)
{
    int64_t low = 0;
    while (count > 1) {
        int64_t half = count / 2;
        if (starts[low + half] <= value) low += half;
        count -= half;
    }
    return low;
}
