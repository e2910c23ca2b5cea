#include "readers/parquet/file/chunk.h"

#include "readers/parquet/file/page.h"

#include <inttypes.h>

/* A larger offset index is not used. */
#define MOST_INDEX_BYTES (64 << 20)

void hr_parquet_scratch_free(hr_parquet_scratch *scratch)
{
    hr_buf_free(&scratch->stored);
    hr_buf_free(&scratch->inflated);
    hr_buf_free(&scratch->levels);
    hr_parquet_codecs_free(&scratch->codecs);
}

static hr_status add_start(hr_buf *starts, hr_parquet_page_start start, hr_error *err)
{
    return hr_buf_append(starts, &start, sizeof start) ? HR_OK : hr_no_memory(err);
}

static hr_parquet_page_start read_location(hr_thrift *in)
{
    hr_parquet_page_start start = {-1, -1};
    for (hr_thrift_field field = {0}; hr_thrift_next(in, &field);) {
        if (field.id == 1 || field.id == 3)
            *(field.id == 1 ? &start.offset : &start.row) = hr_thrift_int(in, field);
        else
            hr_thrift_skip(in, field);
    }
    return start;
}

/* Leaves `starts` empty if there is no index that makes sense. The pages can do without it. */
static hr_status read_offset_index(const hr_parquet_chunk *chunk, hr_parquet_scratch *scratch,
                                   hr_buf *starts, hr_error *err)
{
    const hr_parquet_chunk_info *info = chunk->info;
    if (info->index_size <= 0 || info->index_size > MOST_INDEX_BYTES || info->index_offset <= 0 ||
        info->index_offset > hr_file_size(chunk->file) - info->index_size)
        return HR_OK;
    hr_bytes bytes;
    hr_status rc = hr_chunk_view(chunk, info->index_offset, (size_t)info->index_size,
                                 &scratch->stored, &bytes, err);
    if (rc) return rc;
    hr_thrift in = hr_thrift_over(bytes);
    hr_thrift_field field = {0};
    size_t count = hr_thrift_next(&in, &field) && field.id == 1 ? hr_thrift_structs(&in, field) : 0;
    hr_parquet_page_start last = {info->offset - 1, -1};
    for (size_t i = 0; i < count && !rc; i++) {
        hr_parquet_page_start next = read_location(&in);
        if (in.failed || next.offset <= last.offset || next.offset >= hr_chunk_end(chunk) ||
            next.row <= last.row || next.row >= (i ? chunk->rows : 1)) {
            starts->size = 0;
            break;
        }
        rc = add_start(starts, last = next, err);
    }
    return rc;
}

/* The rows that start in a page, and whether its first value starts one. Version 2 states them,
 * but Arrow has long written wrong counts there, and rows that go on in the next page. */
static hr_status count_rows(const hr_parquet_chunk *chunk, const hr_page *page,
                            hr_parquet_scratch *scratch, size_t *rows, bool *starts_row,
                            hr_error *err)
{
    *rows = (size_t)page->count;
    *starts_row = true;
    if (!chunk->column->max_repetition) return HR_OK;
    hr_bytes body;
    hr_page_parts parts;
    hr_status rc = hr_page_load_levels(chunk, page, scratch, &scratch->inflated, &body, err);
    if (!rc)
        rc = hr_page_split(chunk->column, page, body, scratch->cpu, &scratch->levels, &parts, err);
    if (rc) return rc;
    size_t first;
    if (!hr_runs_count(&parts.repetitions, 1, 0, &first) ||
        !hr_runs_count(&parts.repetitions, (size_t)page->count - 1, 0, rows))
        return hr_page_bad_levels(err);
    *rows += first;
    *starts_row = first;
    return HR_OK;
}

static hr_status check_total(const hr_parquet_chunk *chunk, int64_t values, hr_error *err)
{
    if (!chunk->column->max_repetition)
        return values == chunk->rows ? HR_OK : hr_chunk_miscounted(chunk, err);
    if (values == chunk->info->values) return HR_OK;
    return hr_fail(err, HR_EDATA, "the pages do not have the footer's %" PRId64 " values",
                   chunk->info->values);
}

hr_status hr_parquet_check_counts(const hr_parquet_chunk *chunk, hr_parquet_scratch *scratch,
                                  int64_t *at, hr_error *err)
{
    int64_t values = 0;
    hr_page page;
    for (*at = chunk->info->offset; *at < hr_chunk_end(chunk); *at = page.end) {
        hr_status rc = hr_page_read_header(chunk, *at, scratch, &page, err);
        if (rc) return rc;
        if (hr_page_has_rows(&page)) values += page.count;
    }
    *at = 0;
    return check_total(chunk, values, err);
}

/* `*at` is the page that fails, or 0. */
static hr_status walk_pages(const hr_parquet_chunk *chunk, hr_parquet_scratch *scratch,
                            hr_buf *starts, int64_t *at, hr_error *err)
{
    int64_t row = 0, values = 0;
    hr_page page;
    for (*at = chunk->info->offset; *at < hr_chunk_end(chunk); *at = page.end) {
        hr_status rc = hr_page_read_header(chunk, *at, scratch, &page, err);
        if (rc) return rc;
        if (!hr_page_has_rows(&page)) continue;
        size_t rows;
        bool starts_row;
        rc = count_rows(chunk, &page, scratch, &rows, &starts_row, err);
        if (rc) return rc;
        if (!row && !starts_row) return hr_page_bad_levels(err);
        if (starts_row) rc = add_start(starts, (hr_parquet_page_start){*at, row}, err);
        if (rc) return rc;
        row += (int64_t)rows;
        values += page.count;
        if (row > chunk->rows) break;
    }
    *at = 0;
    return row == chunk->rows ? check_total(chunk, values, err) : hr_chunk_miscounted(chunk, err);
}

hr_status hr_parquet_list_pages(const hr_parquet_chunk *chunk, hr_parquet_scratch *scratch,
                                hr_buf *starts, hr_error *err)
{
    int64_t at = 0;
    starts->size = 0;
    if (!chunk->rows) return add_start(starts, (hr_parquet_page_start){0}, err);
    hr_status rc = hr_chunk_check(chunk, err);
    if (!rc) rc = read_offset_index(chunk, scratch, starts, err);
    if (!rc && !starts->size) rc = walk_pages(chunk, scratch, starts, &at, err);
    if (!rc) rc = add_start(starts, (hr_parquet_page_start){hr_chunk_end(chunk), chunk->rows}, err);
    return hr_chunk_blame(chunk, at, rc, err);
}

const hr_parquet_page_start *hr_parquet_page_of(const hr_buf *starts, int64_t row)
{
    const hr_parquet_page_start *low = HR_BUF_ITEMS(*starts, hr_parquet_page_start);
    for (size_t count = HR_BUF_COUNT(*starts, hr_parquet_page_start); count > 1; count -= count / 2)
        if (low[count / 2].row <= row) low += count / 2;
    return low;
}

void hr_parquet_expect_rows(const hr_parquet_chunk *chunk, const hr_buf *starts, int64_t first,
                            int64_t count)
{
    if (count <= 0 || hr_chunk_check(chunk, NULL)) return;
    int64_t begin = chunk->info->offset, end = hr_chunk_end(chunk);
    if (starts) {
        begin = hr_parquet_page_of(starts, first)->offset;
        end = hr_parquet_page_of(starts, first + count - 1)[1].offset;
    }
    hr_file_expect(chunk->file, begin, end - begin);
}
