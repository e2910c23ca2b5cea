/* A filesystem's local files. Every way to one passes here, which is where rights are enforced and
 * where relative paths get their start. Each function accepts a NULL or zeroed filesystem. */
#pragma once

#include "core/base/arena.h"
#include "io/files/changes.h"
#include "io/files/filesystem.h"

/* From now on, relative paths start at the current folder, wherever the process goes. */
hr_status hr_local_open(hr_filesystem *filesystem, hr_error *err);
void hr_local_close(hr_filesystem *filesystem);
/* For openat() and its like, after hr_local_require(). */
int hr_local_start(const hr_filesystem *filesystem);

/* For files that can be done without, such as stored indexes. The file need not exist. */
bool hr_local_allows(const hr_filesystem *filesystem, hr_right right, const char *path);
/* The same as HR_EINVAL, which no reader skips. */
hr_status hr_local_require(const hr_filesystem *filesystem, hr_right right, const char *path,
                           hr_error *err);
/* Whether a glob may be matched in this folder: it is readable, or leads to something that is. */
bool hr_local_may_search(const hr_filesystem *filesystem, const char *folder);
/* The first time that hr_local_require() refused something that exists. Code that only has a look,
 * as detection does, takes such a file for absent, and would go on to read the data another way. */
hr_status hr_local_refusal(const hr_filesystem *filesystem, hr_error *err);

/* stat(), with the right to read. */
bool hr_local_examine(const hr_filesystem *filesystem, const char *path, struct stat *info);
typedef enum hr_path_kind { HR_NOTHING, HR_REGULAR_FILE, HR_FOLDER, HR_SPECIAL_FILE } hr_path_kind;
/* Likewise. */
hr_path_kind hr_local_kind(const hr_filesystem *filesystem, const char *path);
/* realpath(), for telling files apart. It needs no right. */
bool hr_local_real_path(const hr_filesystem *filesystem, const char *path, char real[PATH_MAX]);
/* Puts the current folder before a relative path, if it has one and there is room. */
void hr_make_absolute(char path[PATH_MAX]);
/* The path for code that opens the file by itself: as it is, unless the process has changed its
 * folder. NULL when out of memory. */
const char *hr_local_path_for_others(const hr_filesystem *filesystem, const char *path,
                                     hr_arena *arena);
