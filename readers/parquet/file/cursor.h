/* Decodes rows of a column chunk. A cursor holds one inflated page, and serves one thread at a
 * time. Any number of them may read one chunk. */
#pragma once

#include "readers/arrow/gather.h"
#include "readers/parquet/file/dictionary.h"

typedef struct hr_parquet_cursor hr_parquet_cursor;

/* `allocator` is for its page, and may be NULL. NULL when out of memory. */
hr_parquet_cursor *hr_parquet_cursor_create(const hr_allocator *allocator);
void hr_parquet_cursor_free(hr_parquet_cursor *cursor);
/* The memory that it holds. */
size_t hr_parquet_cursor_bytes(const hr_parquet_cursor *cursor);

/* Turns it to a chunk, which it copies. The dictionary and `starts` must last while it reads.
 * Without `starts`, a jump walks the pages' headers. */
void hr_parquet_cursor_start(hr_parquet_cursor *cursor, const hr_parquet_chunk *chunk,
                             const hr_parquet_dictionary *dictionary, const hr_buf *starts);

/* Appends rows of the row group to `into`, as hr_gather() would. It costs least to go on from the
 * last call, or to skip ahead within the page.
 *
 * Gives HR_END, without an error, rather than let `into` hold more than about `most_bytes`.
 * After that or a failure, what it has appended is of no use, but the cursor may be used again. */
hr_status hr_parquet_read(hr_parquet_cursor *cursor, int64_t first, int64_t count,
                          size_t most_bytes, hr_parquet_scratch *scratch, hr_gathered *into,
                          hr_error *err);
/* The same for a column of int64 in no list, but with only the low 4 bytes of each value and of the
 * fill. HR_END if a value has more. */
hr_status hr_parquet_read_narrow(hr_parquet_cursor *cursor, int64_t first, int64_t count,
                                 hr_parquet_scratch *scratch, hr_gathered *into, hr_error *err);
/* The same for a column of strings in no list, but with an hr_span in the dictionary for each row,
 * as the values of `into`. HR_END if a row is null, or is not in the dictionary. */
hr_status hr_parquet_read_spans(hr_parquet_cursor *cursor, int64_t first, int64_t count,
                                hr_parquet_scratch *scratch, hr_gathered *into, hr_error *err);
