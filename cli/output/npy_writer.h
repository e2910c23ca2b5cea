/* Writes a .npy file whose dimension 0 grows, in constant memory. NumPy has no bfloat16, so that
 * is widened to float32, which is exact. Functions return false, with errno set, on failure. */
#pragma once

#include "cli/output/text.h"

/* Zeroed is closed. */
typedef struct npy_writer {
    FILE *file;
    hr_dtype dtype;
    int rank;
    int64_t shape[HR_MAX_RANK]; /* dimension 0 counts the rows so far */
} npy_writer;

/* `shape[0]` is ignored. With rank 0, append one row. */
bool npy_open(npy_writer *npy, const char *path, hr_dtype dtype, const int64_t *shape, int rank);
bool npy_append(npy_writer *npy, const void *data, int64_t rows);
/* Completes the header and flushes to disk. Closes the file either way. */
bool npy_finish(npy_writer *npy);
/* Closes a file that is not wanted. */
void npy_abandon(npy_writer *npy);

/* The type of the file's elements. */
static inline hr_dtype npy_stored_dtype(hr_dtype dtype)
{
    return dtype == HR_BFLOAT16 ? HR_FLOAT32 : dtype;
}
