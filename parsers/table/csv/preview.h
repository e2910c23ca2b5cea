/* The first rows of a file, cut into cells in one dialect. */
#pragma once

#include "core/step/text_layout.h"
#include "io/text/delimited.h"
#include "parsers/table/csv/row.h"

#define HR_CSV_MAX_COLUMNS (1 << 22)

typedef struct hr_preview_row {
    size_t begin, end, next; /* in the head */
    size_t line;             /* from 1 */
    size_t first_cell, count;
    size_t filled; /* up to the last cell that is not blank */
} hr_preview_row;

/* What some cell has. All but the first are about cells that no quotes enclose. */
typedef struct hr_preview_marks {
    bool quoted_cell;
    bool bare_quote;    /* whose first quote follows no backslash */
    bool escaped_quote; /* whose first quote does */
    bool two_backslashes;
} hr_preview_marks;

/* Zeroed is empty. Blank rows are left out, and so are those with broken quotes. */
typedef struct hr_preview {
    hr_buf rows;  /* of hr_preview_row */
    hr_buf cells; /* of hr_span, in `text`; trimmed */
    hr_buf text;
    size_t broken;
    int64_t padding; /* cells after a separator that start with a space, less those that do not */
    bool has_quotes;
    hr_preview_marks marks;
    hr_csv_row scratch;
} hr_preview;

/* Reads up to `most` rows, from `start` in the head on. `comment` may be NULL. */
hr_status hr_preview_read(hr_preview *preview, hr_head head, size_t start, hr_csv_dialect dialect,
                          const char *comment, size_t most, hr_error *err);
void hr_preview_free(hr_preview *preview);

static inline size_t hr_preview_count(const hr_preview *preview)
{
    return HR_BUF_COUNT(preview->rows, hr_preview_row);
}

static inline const hr_preview_row *hr_preview_at(const hr_preview *preview, size_t row)
{
    return HR_BUF_ITEMS(preview->rows, hr_preview_row) + row;
}

/* Empty past the row's end. */
static inline hr_bytes hr_preview_cell(const hr_preview *preview, size_t row, size_t column)
{
    const hr_preview_row *of = hr_preview_at(preview, row);
    if (column >= of->count) return (hr_bytes){preview->text.data, 0};
    return hr_span_bytes(preview->text.data,
                         HR_BUF_ITEMS(preview->cells, hr_span)[of->first_cell + column]);
}

/* Whether a cell is not empty, and a later row has the same in its column. */
bool hr_preview_recurs(const hr_preview *preview, size_t row, size_t column);

typedef enum hr_cell_kind { HR_CELL_MISSING, HR_CELL_NUMBER, HR_CELL_TEXT } hr_cell_kind;

/* A number in any usual notation counts. */
hr_cell_kind hr_cell_kind_of(hr_bytes cell);
/* That of most cells that are not missing, from row `first` on. */
hr_cell_kind hr_column_kind(const hr_preview *preview, size_t first, size_t column);
