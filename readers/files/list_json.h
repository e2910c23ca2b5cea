/* A list of files that is written as JSON Lines, with a path and perhaps a label in each object. */
#pragma once

#include "io/text/json_tape.h"
#include "readers/files/list_layout.h"

typedef struct hr_json_list {
    hr_json_tape tape;
    const char *path, *label; /* the keys; `label` is NULL if there is none */
} hr_json_list;

/* If the first row of `layout->rows` is a JSON object, settles the keys, and the layout of the rows
 * that hr_json_list_next() gives. Otherwise `list->path` stays NULL. `list` is zeroed at first;
 * free its tape afterwards. */
hr_status hr_json_list_start(hr_json_list *list, const hr_list_options *options,
                             hr_list_layout *layout, hr_arena *arena, hr_error *err);
/* The cells last until the next call. HR_END after the last row, and HR_EDATA for a bad one, of
 * which only the line is set. */
hr_status hr_json_list_next(hr_json_list *list, hr_list_rows *rows, hr_list_row *row,
                            hr_error *err);
