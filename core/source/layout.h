/* A layout of files whose reader must be named, since the first release read them as a plain
 * folder. Detection only tells the user of it. */
#pragma once

#include "core/source/source.h"

typedef struct hr_file_layout {
    const hr_format *format;
    bool (*is_sign)(const char *path); /* whether only this layout has such a file */
    const char *benefit;               /* what its reader adds, in a few words */
} hr_file_layout;

/* Those that are built in, ending with NULL. */
extern const hr_file_layout *const hr_file_layouts[];
