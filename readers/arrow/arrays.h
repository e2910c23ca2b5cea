/* The arrays of one Arrow stream. A stream cannot rewind, but a chain looks at the first rows while
 * it is compiled, so the first arrays can be kept and given again. */
#pragma once

#include "core/base/buf.h"

#include <headrace/arrow.h>

/* Zeroed is closed. */
typedef struct hr_arrays {
    struct ArrowArrayStream stream;
    hr_buf fetched; /* of struct ArrowArray */
    size_t next;    /* among those */
    int64_t rows;   /* fetched in all */
    bool keeps;     /* may be cleared at any time, and is once it would keep too much */
    bool ended;
    hr_error failure;
} hr_arrays;

/* The caller releases the schema. */
hr_status hr_arrays_schema(hr_arrays *arrays, struct ArrowSchema *schema, hr_error *err);
/* An array that has rows, valid until the next call; or HR_END. A failure repeats. */
hr_status hr_arrays_next(hr_arrays *arrays, const struct ArrowArray **array, hr_error *err);
/* The same, but moves the array to the caller, who releases it. */
hr_status hr_arrays_take(hr_arrays *arrays, struct ArrowArray *array, hr_error *err);
/* Only while it `keeps`. */
void hr_arrays_rewind(hr_arrays *arrays);
void hr_arrays_close(hr_arrays *arrays);
