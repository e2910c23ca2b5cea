/* Batches as a folder of .npy files: one for each field, and one for each level of its offsets. */
#pragma once

#include "cli/output/staging.h"

typedef struct cli_array cli_array;

/* Zeroed, it has no files. Its user opens `staging`. */
typedef struct cli_arrays {
    cli_staging staging;
    const char *const *inputs; /* files, folders and globs not to overwrite; ends with NULL or is */
    cli_array *files;
    size_t count;
    int64_t batches;
} cli_arrays;

/* A scalar counts as one row. */
cli_exit cli_arrays_append(cli_arrays *job, const hr_batch *batch);
cli_exit cli_arrays_commit(cli_arrays *job);
/* A row for each file, or the JSON member "files". */
void cli_arrays_report(const cli_arrays *job, bool json);
void cli_arrays_close(cli_arrays *job);
