/* Comparing lists of names. */
#pragma once

#include "core/base/span.h"
#include "core/options/options.h"

#include <string.h>

static inline bool hr_strings_equal(hr_strings a, hr_strings b)
{
    for (size_t i = 0; a.count == b.count && i < a.count; i++)
        if (strcmp(a.items[i], b.items[i]) != 0) return false;
    return a.count == b.count;
}

/* hr_choice_index() for text that has no NUL at its end. */
static inline int hr_find_choice(const char *choices, hr_bytes text)
{
    for (int index = 0;; index++) {
        hr_bytes choice = {(const uint8_t *)choices, strcspn(choices, "|")};
        if (hr_bytes_equal(choice, text)) return index;
        if (!choices[choice.size]) return -1;
        choices += choice.size + 1;
    }
}
