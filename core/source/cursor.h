/* One thread's way through any source, a record at a time. */
#pragma once

#include "core/source/source.h"

/* Start with `{.source = source}`, which is at the first record. */
typedef struct hr_cursor {
    hr_source *source;
    const hr_allocator *allocator; /* of its blocks' bytes; may be NULL */
    const bool *wanted;            /* for its blocks; may be NULL */
    hr_block *block;               /* holds the last record; take a reference to keep it */
    size_t row;                    /* of the next record in that block */
    int64_t next; /* the part after that block, or the next record of an addressable source */
    hr_pass pass;
} hr_cursor;

/* HR_END after the last. The record is valid until the next call. */
hr_status hr_cursor_next(hr_cursor *cursor, hr_record *record, hr_error *err);
/* Record `index` of a counted source that is no stream. hr_cursor_next() goes on after it. */
hr_status hr_cursor_fetch(hr_cursor *cursor, int64_t index, hr_record *record, hr_error *err);
/* Leaves it at the first record again. */
void hr_cursor_close(hr_cursor *cursor);
