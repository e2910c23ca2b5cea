/* A row of a table as cells, and a cell as a number. */
#pragma once

#include "core/base/buf.h"
#include "io/text/delimited.h"
#include "parsers/text/numbers.h"

typedef struct hr_csv_dialect {
    uint8_t separator;  /* ' ' stands for runs of white space */
    uint8_t point;      /* the decimal mark */
    uint8_t thousands;  /* or 0 */
    bool has_fractions; /* among the first rows, which no other decimal mark would read */
    bool quotes;
    uint8_t escapes; /* an hr_escapes */
    bool padded;     /* spaces that follow a separator belong to it */
} hr_csv_dialect;

/* Memory that is used again for the next row. Zeroed is empty. */
typedef struct hr_csv_row {
    const uint8_t *text; /* HR_PAD readable bytes follow it */
    hr_span *cells;      /* without their quotes */
    size_t count;
    hr_buf spans, unquoted;
} hr_csv_row;

/* May stop once there are more than `most` cells: the last then holds all the rest. */
hr_status hr_csv_split(hr_csv_row *row, const hr_scan *scan, hr_csv_dialect dialect, hr_bytes line,
                       size_t most, hr_error *err);
void hr_csv_row_free(hr_csv_row *row);

static inline hr_bytes hr_csv_cell(const hr_csv_row *row, size_t column)
{
    return hr_span_bytes(row->text, row->cells[column]);
}

/* Also takes off no-break spaces. */
hr_bytes hr_csv_trim(hr_bytes cell);
/* The count of cells up to the last that is not blank. */
size_t hr_csv_filled(const hr_csv_row *row, uint8_t separator);
/* Of a trimmed cell: whether it is empty, NA or the like. */
bool hr_csv_is_missing(hr_bytes cell);
/* hr_read_number() of a trimmed cell, with thousands separators, and true and false. */
hr_number_result hr_csv_number(hr_bytes cell, hr_csv_dialect dialect, hr_dtype dtype, void *output);
