/* Copies rows of one column out of Arrow's layouts, into plain values with LoD offsets. */
#pragma once

#include "readers/arrow/columns.h"

typedef struct hr_gathered {
    const hr_arrow_column *column;
    uint64_t fill; /* one element, that stands for a null number */
    bool has_fill;
    /* No step reads the column, so `values` stays empty. Its rows are still measured and checked,
     * because their sizes shape the stream, and a null or a malformed array is still reported. */
    bool unneeded;
    size_t size; /* of the values, copied or not */
    hr_buf values;
    hr_buf lod[HR_MAX_LOD]; /* of int64_t */
    hr_buf nulls; /* of int64_t: without a fill, the offset of each null number in the values */
} hr_gathered;

/* Takes `value` as the fill, if the column's type can hold it. */
void hr_gathered_set_fill(hr_gathered *self, double value);
/* Empties it, also before its first use. False when out of memory. */
bool hr_gathered_clear(hr_gathered *self);
void hr_gathered_free(hr_gathered *self);
/* Appends rows of a stream's array. */
hr_status hr_gather(hr_gathered *self, const struct ArrowArray *array, int64_t first, int64_t count,
                    hr_error *err);
