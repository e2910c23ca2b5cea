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
/* Appends `count` nulls at that depth of its lists: 0 for whole rows. */
hr_status hr_gathered_add_nulls(hr_gathered *self, int level, int64_t count, hr_error *err);

/* An array in Arrow's layout, wherever its buffers lie. */
typedef struct hr_array {
    int64_t length, offset;
    bool has_nulls;            /* its buffer 0 says which items are valid */
    const void *node, *holder; /* for its hr_array_access */
} hr_array;

/* How to reach the parts of arrays. Each function gives HR_EDATA for what is not there. */
typedef struct hr_array_access hr_array_access;
struct hr_array_access {
    /* A range of one buffer, which is not empty. It lasts at least until the gathering ends. */
    hr_status (*bytes)(hr_array_access *self, const hr_array *array, int64_t buffer, int64_t offset,
                       int64_t size, const uint8_t **data, hr_error *err);
    hr_status (*child)(hr_array_access *self, const hr_array *array, int64_t number,
                       hr_array *child, hr_error *err);
    /* The part of its dictionary that holds `*index`, which then counts from that part's start. */
    hr_status (*dictionary)(hr_array_access *self, const hr_array *array, int64_t *index,
                            hr_array *part, hr_error *err);
    /* The bytes that may still be gathered, and the items of arrays that may still be visited. A
     * few bytes of views, runs or dictionaries can stand for any amount of both. */
    int64_t room, visits;
};

/* Appends items of `array`, which is that of the column's `hop`. */
hr_status hr_gather_from(hr_gathered *self, const hr_hop *hop, hr_array_access *access,
                         const hr_array *array, int64_t first, int64_t count, hr_error *err);

static inline hr_status hr_array_malformed(const char *what, hr_error *err)
{
    return hr_fail(err, HR_EDATA, "the array is malformed: %s", what);
}

/* HR_EDATA, for a row with a null that the field cannot hold. `format` is the reader's name. */
hr_status hr_refuse_null(const hr_field *field, const char *format, hr_error *err);

/* Appends rows of a stream's array. */
hr_status hr_gather(hr_gathered *self, const struct ArrowArray *array, int64_t first, int64_t count,
                    hr_error *err);
