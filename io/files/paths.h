/* From a name that the user gave to the files that it stands for. */
#pragma once

#include "core/source/source.h"
#include "io/files/filesystem.h"
#include "io/files/litter.h"

/* Appends an hr_path for a file, for each file below a folder, or for each match of a glob, in
 * bytewise order. A glob has `*`, `?`, `[...]`, `**`, `{a,b}` and `{000..146}`. Hidden files and
 * the litter of file managers are left out. Finding nothing is HR_ENOTFOUND. URLs work alike. */
hr_status hr_expand_path(const hr_filesystem *filesystem, const char *given, hr_arena *arena,
                         hr_buf *paths, hr_error *err);

/* The paths of a local folder's entries in bytewise order, without hidden ones and litter. Those of
 * folders end in a slash. */
hr_status hr_list_folder(const hr_filesystem *filesystem, const char *folder, hr_arena *arena,
                         hr_strings *entries, hr_error *err);

#define HR_WILDCARDS "*?["

/* What follows the last slash. */
const char *hr_base_name(const char *path);

/* In lower case, without a compressor's suffix or a shard's number: "tfrecord" for
 * "a.TFRecord-00001-of-00008.gz". Empty if there is none. */
typedef struct hr_extension {
    char text[16];
    bool compressed; /* a compressor's suffix followed */
} hr_extension;
hr_extension hr_extension_of(const char *path);
/* Whether that is one of "a|b|c", which may be NULL. */
bool hr_has_extension(const char *path, const char *extensions);
