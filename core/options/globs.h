/* Globs among the names of fields and columns: `*`, `?` and `[a-z]`, on bytes and in any locale. */
#pragma once

#include "core/options/options.h"

/* Whether it has one of those characters. A name that exists always means itself. */
bool hr_may_be_glob(const char *name);
/* Sets `matches[i]` for each of the `known` names. If there is none, it is HR_EINVAL with a
 * suggestion. `noun` words that error, as in "field". */
hr_status hr_glob_match(const char *glob, hr_strings known, const char *noun, bool *matches,
                        hr_error *err);
/* Replaces each glob in `*names` with the `known` names that it matches, in their order, but for
 * those that the list has elsewhere. All other names stay, known or not. */
hr_status hr_expand_globs(hr_strings *names, hr_strings known, const char *noun, hr_arena *arena,
                          hr_error *err);
