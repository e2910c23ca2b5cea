/* Appends the items of a column, which are the numbers or byte strings within all of its lists.
 * These functions give HR_END rather than pass `most_bytes`, or cut off a high half that is not 0.
 */
#pragma once

#include "readers/arrow/gather.h"
#include "readers/parquet/file/dictionary.h"

/* So many levels are decoded at a time. */
#define HR_ITEM_BATCH 1024

typedef struct hr_items {
    const hr_parquet_column *column;
    const hr_parquet_dictionary *dictionary;
    hr_values *values;
    hr_gathered *into;
    size_t most_bytes;
    size_t size; /* of a number in `into`: the column's, or 4 for the low halves of int64 */
    /* Each string is an hr_span in the dictionary, and counts as a number. One that is not there,
     * or is null, gives HR_END. */
    bool as_spans;
    const hr_page_kernels *kernels;
} hr_items;

/* Whether `into` may grow by so much. */
static inline bool hr_items_fit(const hr_items *items, size_t extra)
{
    size_t size = items->into->values.size + items->into->nulls.size;
    for (int level = 0; level < items->column->lod_levels; level++)
        size += items->into->lod[level].size;
    return size <= items->most_bytes && extra <= items->most_bytes - size;
}

hr_status hr_items_add_values(const hr_items *items, size_t count, hr_error *err);
hr_status hr_items_add_nulls(const hr_items *items, size_t count, hr_error *err);
/* A value for each definition level that is the column's greatest, and a null for each other one.
 * There are at most HR_ITEM_BATCH. */
hr_status hr_items_add(const hr_items *items, const uint8_t *definitions, size_t count,
                       hr_error *err);
