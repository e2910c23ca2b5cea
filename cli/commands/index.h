/* Storing the indexes of records and of JPEGs, for `index` and `pack`. */
#pragma once

#include "cli/common/cli.h"

typedef struct cli_index {
    hr_record_index_totals records;
    hr_index_progress totals; /* of JPEGs, as is the path */
    char *path;               /* NULL if nothing was written; the caller frees it */
} cli_index;

hr_status cli_index_records(hr_reader_options options, bool beside, cli_index *index,
                            hr_error *err);
/* Shows progress, and reports skips and failures. */
cli_exit cli_index_jpegs(hr_reader_options options, cli_index *index);
void cli_print_index(const cli_index *index);
