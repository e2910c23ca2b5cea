/* Reads one Parquet column in every way that there is, for the tests and the fuzzer. */
#pragma once

#include "core/random/rng.h"
#include "readers/parquet/file/cursor.h"

typedef struct column_reading {
    hr_gathered rows; /* of all row groups, in order, with the fill 0 */
    int64_t placed;   /* how many of them were also found by their places */
    hr_error error;
    const char *difference; /* between two ways; NULL if they agree */
} column_reading;

/* Reads each chunk whole in plain C, and compares that with drawn ranges on drawn tiers, and with
 * what lies at its places. It stops at `most_bytes`, with HR_END. The caller frees `rows`. */
column_reading read_column(const hr_parquet_footer *footer, hr_file *file, int column,
                           size_t most_bytes, hr_rng *rng);
