/* From a cell of a manifest to the path or URL that it names. A manifest that comes from a URL is a
 * stranger's text, so it gets neither the user's files nor what the user's keys would open, unless
 * the root says so. */
#pragma once

#include "core/base/arena.h"
#include "core/base/bytes.h"
#include "io/files/filesystem.h"

/* Zeroed has no root. */
typedef struct hr_path_rules {
    const char *root;          /* ends with a slash; a URL is without its secrets */
    const char *absolute_root; /* NULL unless the root is local */
    const char *suffix;        /* follows each cell; may be NULL */
} hr_path_rules;

/* The secrets of a URL are sent for all that lies below it. */
hr_status hr_path_rules_set_root(hr_path_rules *rules, const hr_filesystem *filesystem,
                                 const char *root, hr_arena *arena, hr_error *err);

/* `folder` is the manifest's: it ends with a slash, or is empty. A URL comes with its secrets. Each
 * failure is HR_EDATA. */
hr_status hr_named_path(const hr_path_rules *rules, const char *folder, hr_bytes cell,
                        char path[PATH_MAX], hr_error *err);
/* Whether a URL lies below the root or the manifest's folder, and so may use their secrets. */
bool hr_lies_at_home(const hr_path_rules *rules, const char *folder, const char *url);
