/* Finds records by their index in any source, counted or not. It changes nothing in the source, so
 * an engine may be running. Where it must read its way to a record, it remembers where the parts
 * start, and goes on from the last record if that lies before. */
#pragma once

#include "core/source/cursor.h"

/* Zeroed is ready. It serves one source. */
typedef struct hr_finder {
    hr_cursor cursor;
    hr_record record; /* the last that the cursor gave */
    int64_t next;     /* the index of the one after it */
    hr_buf starts;    /* of int64_t, by part: where the source is not counted, those met so far */
} hr_finder;

/* The record is valid until the next call. HR_EINVAL if there is none of that index. */
hr_status hr_finder_fetch(hr_finder *finder, hr_source *source, int64_t index, hr_record *record,
                          hr_error *err);
void hr_finder_free(hr_finder *finder);
