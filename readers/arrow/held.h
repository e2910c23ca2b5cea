/* All arrays of a table in memory, held so that any row can be read by its index. */
#pragma once

#include "core/source/source.h"
#include "readers/arrow/arrays.h"
#include "readers/arrow/gather.h"

/* Zeroed is empty. */
typedef struct hr_held_table {
    hr_buf arrays;
    hr_buf starts; /* of int64_t, by array: the index of its first row */
    int64_t rows;
} hr_held_table;

typedef struct hr_part_row {
    int64_t part, row;
} hr_part_row;

/* Takes all arrays of a part's stream. `columns` has the column and the fill of each field, and
 * outlives the table. */
hr_status hr_held_table_add(hr_held_table *table, hr_arrays *arrays, int64_t part,
                            const hr_gathered *columns, hr_error *err);
hr_part_row hr_held_table_place(const hr_held_table *table, int64_t index);
/* As the source's read(). `needed` is by field, or NULL for all. */
hr_status hr_held_table_read(const hr_held_table *table, hr_source *source, const bool *needed,
                             int64_t index, hr_sample *sample, int slot, hr_error *err);
void hr_held_table_free(hr_held_table *table);
