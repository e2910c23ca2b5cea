/* Where the byte arrays of a column chunk lie in the file, so that each can be read alone. */
#pragma once

#include "readers/parquet/file/chunk.h"

/* A null has the size 0. */
typedef struct hr_parquet_place {
    int64_t offset;
    uint32_t size;
} hr_parquet_place;

/* These two append an hr_parquet_place for each value. They need little memory however large a page
 * is, and read no values unless it has a checksum. They give HR_END unless the column is of byte
 * arrays, in no list, and those lie whole and uncompressed in the file. */

/* It appends nothing if the chunk has no dictionary. */
hr_status hr_parquet_find_dictionary_places(const hr_parquet_chunk *chunk,
                                            hr_parquet_scratch *scratch, hr_buf *places,
                                            hr_error *err);
/* Of the rows from `start`, which hr_parquet_list_pages() gave, up to those of `start[1]`.
 * `dictionary` has what the function above found. It also gives HR_END for over a million rows. */
hr_status hr_parquet_find_places(const hr_parquet_chunk *chunk, const hr_parquet_page_start *start,
                                 const hr_buf *dictionary, hr_parquet_scratch *scratch,
                                 hr_buf *places, hr_error *err);
