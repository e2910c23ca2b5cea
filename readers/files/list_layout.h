/* What the first rows of a list of files show: where its files start, and what its columns are. */
#pragma once

#include "core/source/source.h"
#include "readers/files/list_rows.h"

#include <limits.h>

#define HR_NO_COLUMN (-1)
#define HR_LABEL_TITLES "label|class|target|category|labels|Label|Class|Target|Category"

typedef struct hr_list_options {
    const char *path, *label, *root, *suffix;
    int header;
} hr_list_options;

typedef struct hr_list_layout {
    const hr_filesystem *filesystem;
    const char *list;
    const char *root, *suffix;
    hr_list_rows rows;
    int path, label, cells;
} hr_list_layout;

/* Settles the columns, and moves `rows` past what precedes the files. */
hr_status hr_list_lay_out(const hr_list_options *options, hr_list_layout *layout, hr_error *err);
/* The path of the file that a cell names. False if it is too long. */
bool hr_list_resolve(const hr_list_layout *layout, hr_bytes cell, char path[PATH_MAX]);
/* Recognises text in whose first rows a file is named. */
hr_match hr_list_sniff(const hr_candidate *file);

/* The row's cells, without the empty ones at its end; at least 1. */
static inline int hr_list_filled_cells(const hr_list_row *row)
{
    int count = row->count;
    while (count > 1 && !row->cells[count - 1].size) count--;
    return count;
}
