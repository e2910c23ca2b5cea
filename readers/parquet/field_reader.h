/* Decodes one field of a table, in the field's own type whatever a file stores. It keeps its place,
 * so that going on in the same row group costs neither a dictionary nor a page again. */
#pragma once

#include "readers/parquet/file/cursor.h"
#include "readers/parquet/tile.h"

/* Start with `table`, `field` and perhaps `allocator`, which is for pages. */
typedef struct hr_field_reader {
    const hr_parquet_table *table;
    int field;
    const hr_allocator *allocator;
    hr_gathered rows; /* what hr_field_reader_read() gave last */
    /* The rest is private. */
    const hr_row_group *group; /* NULL unless the cursor is started */
    const hr_buf *starts;
    int64_t next_row;
    hr_parquet_chunk chunk;
    hr_parquet_dictionary dictionary;
    hr_parquet_cursor *cursor;
    hr_gathered stored; /* in the file's type, where that is another */
} hr_field_reader;

/* Tells a remote file of the pages that these tiles need. They are of that group, and rise. */
hr_status hr_field_reader_expect(hr_field_reader *reader, const hr_row_group *group,
                                 hr_tile *const *tiles, size_t count, hr_parquet_scratch *scratch,
                                 hr_error *err);
/* Puts the tile's rows in `rows`. Damage and nulls are no failure: they spoil rows of the tile.
 * `err` may not be NULL. */
hr_status hr_field_reader_read(hr_field_reader *reader, const hr_row_group *group, hr_tile *tile,
                               const hr_tile_field *field, hr_parquet_scratch *scratch,
                               hr_error *err);
/* Frees its memory. It can be used again. */
void hr_field_reader_close(hr_field_reader *reader);
