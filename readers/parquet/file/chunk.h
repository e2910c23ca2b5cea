/* One column in one row group, and its pages. Bad content is HR_EDATA. Messages name the column
 * and the page, and leave the file and the row group to the caller. */
#pragma once

#include "readers/parquet/file/codecs.h"
#include "readers/parquet/file/footer.h"

/* Of a data page or a dictionary, stored or inflated. */
#define HR_PARQUET_MAX_PAGE_BYTES (1 << 30)

typedef struct hr_parquet_chunk {
    hr_file *file;
    const hr_parquet_column *column;
    const hr_parquet_chunk_info *info;
    int64_t rows;
} hr_parquet_chunk;

/* `column` must be one that can be a field. */
static inline hr_parquet_chunk hr_parquet_chunk_of(const hr_parquet_footer *footer, hr_file *file,
                                                   int64_t group, int column)
{
    const hr_parquet_column *of = &footer->schema.columns[column];
    const hr_parquet_group *in = &footer->groups[group];
    return (hr_parquet_chunk){file, of, &in->chunks[of->leaf], in->rows};
}

/* What a thread needs while it is in a call, for any chunks. Zeroed is empty. */
typedef struct hr_parquet_scratch {
    hr_cpu_flags cpu; /* the caller sets it */
    hr_buf stored;    /* a page as it lies in the file */
    hr_buf inflated, levels;
    hr_parquet_codecs codecs;
} hr_parquet_scratch;

void hr_parquet_scratch_free(hr_parquet_scratch *scratch);

/* A data page that starts with a row. */
typedef struct hr_parquet_page_start {
    int64_t offset; /* of its header */
    int64_t row;    /* in the row group */
} hr_parquet_page_start;

/* Fills `starts` with hr_parquet_page_start, rising, and last the chunk's end and its row count.
 * That takes one read if the chunk has an offset index, and else one for each page. Without the
 * index, version 1 pages of lists must also be inflated. */
hr_status hr_parquet_list_pages(const hr_parquet_chunk *chunk, hr_parquet_scratch *scratch,
                                hr_buf *starts, hr_error *err);
/* Whether the counts of values in the pages' headers add up to the footer's. It takes one read for
 * each page. `*at` is the page that fails, or 0, and the message gives the cause alone. */
hr_status hr_parquet_check_counts(const hr_parquet_chunk *chunk, hr_parquet_scratch *scratch,
                                  int64_t *at, hr_error *err);
/* The last of `starts` that starts at or before `row`. */
const hr_parquet_page_start *hr_parquet_page_of(const hr_buf *starts, int64_t row);
/* Tells a remote file of the pages that hold these rows. `starts` may be NULL. */
void hr_parquet_expect_rows(const hr_parquet_chunk *chunk, const hr_buf *starts, int64_t first,
                            int64_t count);
