/* Which files of two sources belong together, going by their names. */
#pragma once

#include "core/options/options.h"

#define HR_NO_PARTNER (-1)

typedef struct hr_named_files {
    const char *given; /* the folder or glob that they came from */
    hr_strings paths;  /* at least one, in bytewise order */
} hr_named_files;

/* Partners have the same stem, but for a prefix and a suffix that each source may add to all its
 * names. They lie in the same sub-folder, unless the sub-folders have nothing in common and no stem
 * comes twice. Sets `partners[i]` to the place in `second` of the partner of `first`'s file i, and
 * returns the number of pairs, or -1 when out of memory. */
int64_t hr_match_stems(hr_named_files first, hr_named_files second, int64_t *partners);
