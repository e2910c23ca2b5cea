/* Storing the seek indexes of JPEGs, for `index` and `pack`. */
#pragma once

#include "cli.h"

typedef struct cli_index {
    hr_index_progress totals;
    char *path; /* NULL if nothing was written; the caller frees it */
} cli_index;

/* Shows progress, and reports skips and failures. */
cli_exit cli_index_jpegs(hr_reader_options options, cli_index *index);
void cli_print_index(const cli_index *index);
