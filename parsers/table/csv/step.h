/* The state of `csv`, which bind.c sets up and parse.c runs on. */
#pragma once

#include "core/step/parser.h"
#include "parsers/table/csv/table.h"

typedef struct hr_csv_output {
    const hr_csv_field *field;
    hr_csv_kind kind;
    hr_dtype dtype;
    int slot;
    hr_cell_run run;
    bool has_fill;
    uint64_t fill;
    hr_string_table classes;
} hr_csv_output;

typedef struct hr_csv_step {
    hr_csv_framer framer;
    int input;
    const hr_scan *scan;
    const hr_csv_file *own_file; /* where the source knows of none */
    hr_csv_output *outputs;
    size_t output_count;
} hr_csv_step;

typedef struct hr_csv_local {
    hr_csv_row row;
    hr_buf spans, text; /* of a row in the table's order */
} hr_csv_local;

/* Sets `local->row` to the sample's cells, in the table's order. HR_DROP if it holds no data. */
hr_status hr_csv_cut(const hr_csv_step *step, const hr_sample *sample, hr_csv_local *local,
                     const hr_csv_file **file, hr_error *err);
hr_cell_reader hr_csv_read_cell;
hr_status hr_csv_parse(const void *state, void *local, hr_sample *sample, hr_error *err);
void hr_csv_free_local(const void *state, void *local);
