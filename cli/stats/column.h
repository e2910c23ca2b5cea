/* The statistics of one column. Values are added one by one in the order of the stream, so neither
 * threads nor the size of batches change a bit of them. */
#pragma once

#include "cli/stats/frequent.h"

typedef struct cli_column {
    const char *name, *field;
    size_t place; /* in its field */
    hr_dtype dtype;
    bool is_text;
    int64_t count; /* of values that are there */
    int64_t missing, infinite;
    /* Of the finite numbers. `squares` sums the squared distances from their mean. */
    double mean, squares;
    uint64_t min, max; /* as keys, which have the order of the numbers */
    bool has_fractions;
    int64_t uncounted; /* texts that are too long to be classes, or are binary */
    bool has_other_encoding;
    cli_frequent values;
} cli_column;

/* Adds element `index` of `data`, which has the column's type. */
void cli_column_add_number(cli_column *column, const void *data, size_t index);
void cli_column_add_text(cli_column *column, const uint8_t *text, size_t size);

static inline bool cli_column_has_numbers(const cli_column *column)
{
    return !column->is_text && column->count > column->infinite;
}

/* Whether every value was counted, and none was short. */
static inline bool cli_column_is_exact(const cli_column *column)
{
    return !column->values.error && !column->uncounted;
}

/* That of the population, as NumPy's is by default. */
double cli_column_std(const cli_column *column);
/* The number that a key stands for, with all the digits that it needs. */
void cli_add_key(cli_text *text, const cli_column *column, uint64_t key);
/* Likewise; it must be finite. */
void cli_add_double(cli_text *text, double value);
