/* Finds where one of many strings may start, by their first two bytes. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/cpu.h"

/* Strings are put into 8 groups. For each half of each of the two bytes, a table has the groups in
 * which that value occurs. Zeroed finds nothing. */
typedef struct hr_pair_filter {
    uint8_t low[2][16], high[2][16];
} hr_pair_filter;

/* The string is not empty. */
void hr_pair_filter_add(hr_pair_filter *filter, hr_bytes string);

/* The first place from `at` on that passes the filter, or else the text's size. HR_PAD readable
 * bytes must follow the text, and the first of them is taken for its last byte's neighbour. */
typedef size_t hr_pair_search_kernel(const hr_pair_filter *filter, hr_bytes text, size_t at);

hr_pair_search_kernel *hr_pair_search_select(hr_cpu_flags cpu);
