/* Samples stored field by field, as they lie in a batch. */
#pragma once

#include "core/step/padding.h"
#include "core/step/sample.h"

typedef enum hr_column_kind {
    HR_COLUMN_FIXED,
    HR_COLUMN_RAGGED,
    HR_COLUMN_LOOSE /* each row has a shape of its own; only a padder joins unequal ones */
} hr_column_kind;

typedef struct hr_column_type {
    hr_field field;
    hr_column_kind kind;
    size_t bytes; /* of a fixed row, or of one step along dimension 0 of a ragged one */
    bool padded;  /* a ragged field that becomes [N, longest, ...], or one with a padder */
    hr_padding padding;
    /* A ragged int32 column of lengths, whose tensor is their running sums from 0, with no LoD. */
    bool summed;
} hr_column_type;

typedef struct hr_layout {
    hr_column_type *types;
    int count;
} hr_layout;

typedef struct hr_loose_row {
    int64_t shape[HR_MAX_RANK];
    size_t end; /* in the column's bytes */
} hr_loose_row;

typedef struct hr_column {
    hr_sink values;
    hr_buf lod[HR_MAX_LOD]; /* of int64_t */
    hr_buf loose;           /* of hr_loose_row */
    hr_buf own;             /* what `values` had, while it is borrowed */
} hr_column;

typedef struct hr_rows {
    const hr_layout *layout;
    hr_column *columns;
    int64_t count;
} hr_rows;

/* `padding` is NULL for a field that is not padded. */
hr_column_type hr_column_type_of(const hr_field *field, const hr_padding *padding);
/* Fills `size` bytes of such a column with its padding. */
void hr_column_type_fill(const hr_column_type *type, uint8_t *to, size_t size);

/* All that return bool give false when out of memory. Free the rows after that too. */
bool hr_rows_init(hr_rows *rows, const hr_layout *layout, const hr_allocator *allocator);
void hr_rows_free(hr_rows *rows);
/* Makes room for so many fixed rows in all. */
bool hr_rows_reserve(hr_rows *rows, int64_t count);
void hr_rows_truncate(hr_rows *rows, int64_t count);
/* Empties it, and ends a loan. */
void hr_rows_clear(hr_rows *rows);
/* Empty `rows` keep their fixed fields in room that `lender` reserved, from its row `first`. */
void hr_rows_borrow(hr_rows *rows, const hr_rows *lender, int64_t first, int64_t count);

/* Adds the part of a new row that is not fixed. */
bool hr_column_describe(hr_column *column, const hr_column_type *type, const hr_value *value);

/* Adds one field of a new row. The caller counts the row once it has all. */
static inline bool hr_column_add(hr_column *column, const hr_column_type *type,
                                 const hr_value *value)
{
    hr_buf *values = &column->values.rows;
    if (values->data && value->data == values->data + values->size)
        values->size += value->size;
    else if (!hr_buf_append(values, value->data, value->size))
        return false;
    return type->kind == HR_COLUMN_FIXED || hr_column_describe(column, type, value);
}

typedef enum hr_columns {
    HR_FIXED_COLUMNS = 1,
    HR_VARYING_COLUMNS = 2,
    HR_ALL_COLUMNS = HR_FIXED_COLUMNS | HR_VARYING_COLUMNS
} hr_columns;

/* Adds rows of another, which may have borrowed from this one, to some of the columns. The caller
 * counts the rows. */
bool hr_rows_append(hr_rows *rows, const hr_rows *from, int64_t first, int64_t count,
                    hr_columns which);
/* Exchanges the varying columns, with their memory. */
void hr_rows_swap_varying(hr_rows *rows, hr_rows *other);
/* The memory that it owns, and how much of that its rows take. */
size_t hr_rows_capacity(const hr_rows *rows);
size_t hr_rows_size(const hr_rows *rows);

bool hr_layout_varies(const hr_layout *layout);

/* Where a row of a ragged column starts along dimension 0. `row` may be the count. */
static inline int64_t hr_column_start(const hr_column *column, int lod_levels, int64_t row)
{
    for (int level = 0; level < lod_levels; level++)
        row = HR_BUF_ITEMS(column->lod[level], int64_t)[row];
    return row;
}
