/* Comparing lists of names. */
#pragma once

#include "core/options/options.h"

#include <string.h>

static inline bool hr_strings_equal(hr_strings a, hr_strings b)
{
    for (size_t i = 0; a.count == b.count && i < a.count; i++)
        if (strcmp(a.items[i], b.items[i]) != 0) return false;
    return a.count == b.count;
}
