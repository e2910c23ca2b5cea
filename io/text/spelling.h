/* Finding names that a person would take for one. */
#pragma once

#include "core/options/options.h"

typedef enum hr_likeness {
    HR_SAME_TEXT,   /* they differ only in Unicode normalisation */
    HR_SAME_LETTERS /* or also in case, spaces and punctuation */
} hr_likeness;

/* Sets `pair` to two names that are alike and not equal, or to NULLs. False when out of memory. */
bool hr_find_alike(hr_strings names, hr_likeness likeness, const char *pair[2]);
