/* Finding out how a table was saved, from the start of its file. */
#pragma once

#include "parsers/table/csv/preview.h"
#include "parsers/text/names.h"

enum { HR_CSV_AUTO, HR_CSV_YES, HR_CSV_NO };
enum { HR_CSV_POINT = 1, HR_CSV_COMMA };

/* What the user has stated. */
typedef struct hr_csv_hints {
    uint8_t separator, thousands; /* or 0 */
    int header, quotes, decimal;  /* HR_CSV_AUTO, or one of the above */
    int64_t skip;                 /* lines; -1 to find titles */
    const char *comment;
    hr_strings names; /* a row that has one of these is the header */
} hr_csv_hints;

typedef struct hr_csv_sniffed {
    hr_csv_dialect dialect;
    hr_preview preview;
    size_t width;           /* 0 if there are no rows */
    bool has_header;        /* in the row before `first` */
    size_t first;           /* the first row of data in the preview */
    size_t start;           /* where the data starts in the head */
    bool needs_longer_head; /* then the rest is not settled */
} hr_csv_sniffed;

/* `table` is zeroed; free its preview also after a failure. */
hr_status hr_csv_sniff(const hr_csv_hints *hints, hr_head head, hr_csv_sniffed *table,
                       hr_error *err);

/* Steps of the above. The first sets the separator, quotes, preview and width, and may move
 * `start`; the second sets the decimal mark. */
hr_status hr_csv_find_separator(const hr_csv_hints *hints, hr_head head, hr_csv_sniffed *table,
                                hr_error *err);
hr_status hr_csv_find_point(const hr_csv_hints *hints, hr_csv_sniffed *table, hr_error *err);
