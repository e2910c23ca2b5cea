/* Decodes one field of a table, in the field's own type whatever a file stores. It keeps its place,
 * so that going on in the same row group costs neither a dictionary nor a page again. */
#pragma once

#include "readers/parquet/dictionaries.h"
#include "readers/parquet/file/cursor.h"
#include "readers/parquet/tile.h"

/* Zeroed is closed. */
typedef struct hr_field_reader {
    const hr_row_group *group; /* NULL unless the cursor is started */
    int64_t next_row;
    /* The last in which reading low halves, or spans, has met a value that needs more. */
    const hr_row_group *read_whole;
    const hr_buf *starts;
    hr_shared_dictionary *dictionary;
    hr_parquet_cursor *cursor;
} hr_field_reader;

/* What one thread needs while it reads, with any readers. */
typedef struct hr_field_workspace {
    const hr_parquet_table *table;
    hr_dictionaries *dictionaries; /* whose allocator is for pages too */
    hr_parquet_scratch scratch;
    hr_gathered stored; /* in the file's type, where that is another */
    hr_gathered *rows;  /* by field: what was read last */
    bool keeps_pages;   /* tiles may point into a dictionary, and so keep all of it */
} hr_field_workspace;

/* Tells a remote file of the pages that these tiles need. They are of that group, and rise. */
hr_status hr_field_reader_expect(const hr_field_reader *reader, hr_field_workspace *work, int field,
                                 const hr_row_group *group, hr_tile *const *tiles, size_t count,
                                 hr_error *err);
/* Puts the tile's rows in the workspace, and ragged ones in the tile too. Damage and nulls are no
 * failure: they spoil rows of the tile. `err` may not be NULL. */
hr_status hr_field_reader_read(hr_field_reader *reader, hr_field_workspace *work,
                               const hr_tile_field *field, const hr_row_group *group, hr_tile *tile,
                               hr_error *err);
/* Brings its dictionary into the cache, if that pays for so many rows of the group. */
void hr_field_reader_warm(const hr_field_reader *reader, const hr_row_group *group, int64_t rows);
/* It can be used again. */
void hr_field_reader_close(hr_field_reader *reader, hr_dictionaries *dictionaries);
