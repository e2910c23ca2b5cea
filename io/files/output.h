/* Writing a file atomically: it has its name only once it is complete and on disk. */
#pragma once

#include "io/files/filesystem.h"

typedef struct hr_output hr_output;

/* Without `overwrite`, an existing file gives HR_EEXIST, here and again at the commit. The
 * output may outlive the filesystem. */
hr_status hr_output_open(const hr_filesystem *filesystem, const char *path, bool overwrite,
                         hr_output **output, hr_error *err);
/* Unbuffered. */
hr_status hr_output_write(hr_output *output, const void *data, size_t size, hr_error *err);
/* Replaces bytes that have been written. */
hr_status hr_output_rewrite(hr_output *output, int64_t offset, const void *data, size_t size,
                            hr_error *err);
int64_t hr_output_size(const hr_output *output);
/* Frees it either way. */
hr_status hr_output_commit(hr_output *output, hr_error *err);
/* Frees it and leaves nothing behind. Accepts NULL. */
void hr_output_abort(hr_output *output);

hr_status hr_write_whole(const hr_filesystem *filesystem, const char *path, const void *data,
                         size_t size, bool overwrite, hr_error *err);

/* Succeeds if it exists, which takes no right. */
hr_status hr_make_folder(const hr_filesystem *filesystem, const char *path, hr_error *err);
/* Makes the missing folders above a file. */
hr_status hr_make_folders_of(const hr_filesystem *filesystem, const char *path, hr_arena *arena,
                             hr_error *err);
/* If it is there, and may be. */
void hr_remove_file(const hr_filesystem *filesystem, const char *path);
/* For a log: a descriptor that appends to the file, which is made if need be and is no link. */
hr_status hr_open_for_appending(const hr_filesystem *filesystem, const char *path, int *descriptor,
                                hr_error *err);
