/* Finding out how a table was saved, from the start of its file. */
#pragma once

#include "parsers/table/csv/preview.h"
#include "parsers/text/names.h"

enum { HR_CSV_AUTO, HR_CSV_YES, HR_CSV_NO };
enum { HR_CSV_POINT = 1, HR_CSV_COMMA };

/* Whether a row is a header that numbers the columns. */
typedef enum hr_csv_numbering {
    HR_CSV_NOT_NUMBERED,
    HR_CSV_PERHAPS_NUMBERED, /* the row stays data */
    HR_CSV_LIKELY_NUMBERED,  /* a header, unless it also reads as data */
    HR_CSV_NUMBERED
} hr_csv_numbering;

/* What the user has stated, and what earlier files have shown. */
typedef struct hr_csv_hints {
    uint8_t separator, thousands; /* or 0 */
    int header, quotes, decimal;  /* HR_CSV_AUTO, or one of the above */
    int escapes;                  /* HR_CSV_AUTO, or 1 more than an hr_escapes */
    bool keeps_all_rows;          /* no row can be skipped by its place alone */
    bool uncorrected;             /* it guesses no more than the first release did */
    int64_t skip;                 /* lines; -1 to find titles */
    const char *comment;
    hr_csv_numbering numbering; /* of the first file's header */
    hr_strings names;           /* a row that has one of these is the header */
} hr_csv_hints;

/* The guesses that deserve a note. Lines count from 1, and 0 is none. */
typedef struct hr_csv_doubts {
    size_t numbered_line; /* may be a header or data */
    size_t short_line;    /* may be a header above row names, or a title */
    size_t merged_line;   /* has the quote for which all are taken as ordinary characters */
    bool stray_quotes;    /* though quotes are taken to enclose cells */
    bool escapes;
} hr_csv_doubts;

typedef struct hr_csv_sniffed {
    hr_csv_dialect dialect;
    hr_preview preview;
    size_t width;               /* 0 if there are no rows */
    bool has_header;            /* in the row before `first` */
    bool has_row_names;         /* in column 0, for which the header has no cell */
    hr_csv_numbering numbering; /* of the first row, if only that could make it a header */
    hr_csv_doubts doubts;
    size_t first;           /* the first row of data in the preview */
    size_t start;           /* where the data starts in the head */
    bool needs_longer_head; /* then the rest is not settled */
} hr_csv_sniffed;

/* `table` is zeroed; free its preview also after a failure. */
hr_status hr_csv_sniff(const hr_csv_hints *hints, hr_head head, hr_csv_sniffed *table,
                       hr_error *err);

/* Whether each of a row's several lines has `width` cells, if quotes are ordinary characters. */
bool hr_csv_merges_rows(hr_bytes row, uint8_t separator, size_t width);
/* Whether column 0 counts up by one, from row `first` on. */
bool hr_csv_counts_rows(const hr_preview *preview, size_t first);

/* ---- Steps of hr_csv_sniff() ---- */

/* Sets the separator, quotes, escapes, preview and width, and may move `start`. */
hr_status hr_csv_find_dialect(const hr_csv_hints *hints, hr_head head, hr_csv_sniffed *table,
                              hr_error *err);
/* Its parts. Finding the quoting may change the separator. */
hr_status hr_csv_find_separator(const hr_csv_hints *hints, hr_head head, hr_csv_sniffed *table,
                                hr_error *err);
hr_status hr_csv_find_quoting(const hr_csv_hints *hints, hr_head head, hr_csv_sniffed *table,
                              hr_error *err);

/* Whether a row of full width numbers the columns from 0. */
hr_csv_numbering hr_csv_judge_numbers(const hr_csv_hints *hints, const hr_csv_sniffed *table,
                                      size_t row);
/* Whether a row and the next start with quotes, as R's names and row names do. */
bool hr_csv_has_quotes_of_r(const hr_preview *preview, hr_head head, size_t row);
/* Whether a row above data names all columns but the first. `is_named`: it has a hinted name. */
bool hr_csv_is_short_header(const hr_csv_sniffed *table, hr_head head, size_t row, bool is_named);

/* Sets the decimal mark. */
hr_status hr_csv_find_point(const hr_csv_hints *hints, hr_csv_sniffed *table, hr_error *err);
