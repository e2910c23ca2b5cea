/* What `csv` knows before it reads a row: which column goes where, and how each file was saved. */
#pragma once

#include "parsers/table/csv/sniff.h"

typedef struct hr_csv_options {
    hr_strings label, columns, drop, ints, text, categorical, hashed;
    const char *separator, *thousands, *comment, *fill;
    int header, quotes, escapes, decimal, multiline;
    int64_t skip;
    hr_dtype dtype;
} hr_csv_options;

typedef enum hr_csv_kind {
    HR_CSV_NUMBERS, /* of the option `dtype` */
    HR_CSV_INTS,
    HR_CSV_TEXT,
    HR_CSV_CLASS,
    HR_CSV_HASHES
} hr_csv_kind;

/* Neighbouring columns. */
typedef struct hr_csv_range {
    size_t first, count;
} hr_csv_range;

typedef struct hr_csv_field {
    const char *name;
    hr_csv_kind kind;
    bool is_label, is_scalar;
    bool is_guessed; /* its classes were not asked for */
    hr_csv_range *ranges;
    size_t range_count, width;
} hr_csv_field;

/* Columns are numbered as in the first file that has any. */
typedef struct hr_csv_table {
    size_t width;
    const char **names; /* NULL without a header */
    bool *used;
    hr_csv_numbering numbering; /* if that showed the header, a number still means a place */
    bool takes_rest;            /* `x` has all columns that no option names */
    hr_csv_field *fields;
    size_t field_count;
} hr_csv_table;

typedef struct hr_csv_file {
    const hr_csv_table *table;
    hr_csv_dialect dialect;
    size_t width;
    hr_bytes header;     /* its line, if a repeat of that cannot be data */
    size_t *own_columns; /* its own number for each column in use; NULL if they are the table's */
    bool is_framed_by_lines;
    bool doubts_quotes; /* it has tabs, and no option has said that they enclose cells */
    const char *name;
    hr_notes *notes;
} hr_csv_file;

/* The start of the step's state. */
typedef struct hr_csv_framer {
    hr_csv_options options;
    const hr_csv_table *table;
    bool has_records;      /* that are cut already, and do not come straight from files of text */
    uint64_t later_header; /* a hash of the first that a later file has, if the table has none */
} hr_csv_framer;

/* The layout's context is an hr_csv_file, or NULL for a file without rows. */
hr_frame_fn hr_csv_frame;

/* Fills in the fields of a table whose width and names are set. */
hr_status hr_csv_plan(const hr_csv_options *options, const hr_csv_sniffed *sniffed, hr_head head,
                      hr_csv_table *table, hr_arena *arena, hr_error *err);

void hr_csv_note_doubts(const hr_csv_sniffed *sniffed, hr_head head);

/* "column 3 (price)", for use as `hr_csv_column_text(...).text`. */
typedef struct hr_csv_column_string {
    char text[220];
} hr_csv_column_string;
hr_csv_column_string hr_csv_column_text(const hr_csv_table *table, size_t column,
                                        size_t own_column);
