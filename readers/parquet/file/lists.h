/* Builds the lists of a column from its levels. A value's repetition level says which list it adds
 * an item to, 0 being a new row, and all lists within that one start anew. Its definition level
 * says how many of the lists around it have an item. */
#pragma once

#include "readers/parquet/file/items.h"

/* Zeroed before the first row. */
typedef struct hr_lists {
    size_t padding; /* values that stood for nothing */
    bool has_row;
    int definition;                        /* of the last value */
    int depth;                             /* of the lists that the last value gave an item */
    int64_t missing[HR_PARQUET_MAX_LISTS]; /* the items that each dimension still lacks */
} hr_lists;

/* Takes at most HR_ITEM_BATCH levels of each kind, which it may overwrite. */
hr_status hr_lists_add(hr_lists *lists, const hr_items *items, const uint8_t *repetitions,
                       uint8_t *definitions, size_t count, hr_error *err);
/* After the last row. */
hr_status hr_lists_finish(const hr_lists *lists, const hr_parquet_column *column, hr_error *err);
