/* Choosing among listed names, such as a bucket's keys, as hr_expand_path() does among files. */
#pragma once

#include "core/notes/corrections.h"

/* Matches part by part. Returns where in `key` the part below a matched folder starts, or its end
 * if all of it matches. Otherwise NULL. Both are shorter than PATH_MAX. */
const char *hr_path_glob_match(const char *pattern, const char *key);
/* Whether hr_leaves_out_litter() holds for some part of a path that is shorter than PATH_MAX. */
bool hr_path_has_litter(const char *rest, hr_corrections *corrections);

typedef struct hr_path_glob {
    const char *text; /* a URL with wildcards after a slash, or else that of a folder, with one */
    size_t fixed;     /* how much of it every match starts with */
    hr_corrections *corrections;
} hr_path_glob;

/* Whether the listed URL is wanted, and its hr_path's `below`. */
bool hr_path_glob_takes(const hr_path_glob *glob, const char *url, size_t *below);
