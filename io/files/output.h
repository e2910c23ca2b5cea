/* Writing a file atomically: it has its name only once it is complete and on disk. */
#pragma once

#include "core/base/error.h"

typedef struct hr_output hr_output;

/* Without `overwrite`, an existing file gives HR_EEXIST, here and again at the commit. */
hr_status hr_output_open(const char *path, bool overwrite, hr_output **output, hr_error *err);
/* Unbuffered. */
hr_status hr_output_write(hr_output *output, const void *data, size_t size, hr_error *err);
int64_t hr_output_size(const hr_output *output);
/* Frees it either way. */
hr_status hr_output_commit(hr_output *output, hr_error *err);
/* Frees it and leaves nothing behind. Accepts NULL. */
void hr_output_abort(hr_output *output);

hr_status hr_write_whole(const char *path, const void *data, size_t size, bool overwrite,
                         hr_error *err);
