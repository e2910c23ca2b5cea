/* Reading what `headrace stats` writes. docs/cli.md has the layout. */
#pragma once

#include "core/base/string_table.h"
#include "core/step/parser.h"
#include "io/text/json_tape.h"

/* Its tokens last until the file is freed. */
typedef struct hr_column_stats {
    const char *name;
    bool is_text;
    double mean, std; /* NaN if it has no numbers */
    bool lists_all;   /* of its values */
    /* An array of pairs, each a value and its count. NULL if there is none. */
    const hr_json_token *values;
    const hr_json_token *object;
} hr_column_stats;

/* Zeroed is empty. */
typedef struct hr_stats_file {
    const char *path;
    hr_buf text;
    hr_json_tape tape;
    hr_column_stats *columns;
    size_t *next_alike; /* by column: another of the same name, or 0 */
    hr_string_table names;
} hr_stats_file;

/* Reads the text of a step's file, which need not be statistics, and ties states and caches to it.
 */
hr_status hr_stats_file_load(hr_stats_file *file, const char *path, hr_binder *binder,
                             hr_error *err);
/* Whether that text is meant as JSON, and so is no list of names. */
bool hr_stats_file_is_json(const hr_stats_file *file);
hr_status hr_stats_file_parse(hr_stats_file *file, hr_arena *arena, hr_error *err);
void hr_stats_file_free(hr_stats_file *file);

/* The column of that name. Of several, the one that had the same place in the same field. */
hr_status hr_stats_file_find(const hr_stats_file *file, const char *name, const char *field,
                             size_t place, const hr_column_stats **column, hr_error *err);
