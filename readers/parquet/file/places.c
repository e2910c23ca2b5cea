#include "readers/parquet/file/places.h"

#include "readers/parquet/file/dictionary.h"
#include "readers/parquet/file/page.h"

#define LENGTH_BYTES 4
/* Lengths that lie this near each other are read together. */
#define WINDOW_BYTES 4096
#define BATCH 256
/* A few bytes of runs can stand for any number of rows, and a place is kept for each. */
#define MOST_ROWS (1 << 20)
/* More than the lengths of a page take, as any writer packs them. */
#define LENGTHS_BOUND(count) (8 * (int64_t)(count) + (64 << 10))

typedef struct search {
    const hr_parquet_chunk *chunk;
    hr_parquet_scratch *scratch;
    const hr_buf *dictionary; /* of hr_parquet_place */
    hr_error *err;

    /* The values of the page in hand. */
    int encoding;
    int64_t at, end; /* of their bytes in the file */
    hr_buf memory;
    hr_bytes window; /* some of those bytes */
    int64_t window_at;
    hr_runs indices;
    hr_delta lengths;
} search;

static hr_status damaged(const search *self)
{
    return hr_fail(self->err, HR_EDATA, "its values are malformed or end early");
}

static hr_status move_window(search *self, int64_t most)
{
    self->window_at = self->at;
    return hr_chunk_view(self->chunk, self->at, (size_t)HR_MIN(most, self->end - self->at),
                         &self->memory, &self->window, self->err);
}

static hr_status take(search *self, uint32_t size, hr_parquet_place *place)
{
    if (size > self->end - self->at) return damaged(self);
    *place = (hr_parquet_place){self->at, size};
    self->at += size;
    return HR_OK;
}

static hr_status next_plain(search *self, hr_parquet_place *place)
{
    if (self->end - self->at < LENGTH_BYTES) return damaged(self);
    if (!self->window.data ||
        self->at + LENGTH_BYTES > self->window_at + (int64_t)self->window.size) {
        hr_status rc = move_window(self, WINDOW_BYTES);
        if (rc) return rc;
    }
    uint32_t size = hr_load_le32(self->window.data + (self->at - self->window_at));
    self->at += LENGTH_BYTES;
    return take(self, size, place);
}

static hr_status next_place(search *self, hr_parquet_place *place)
{
    uint32_t number;
    if (self->encoding == HR_PARQUET_PLAIN) return next_plain(self, place);
    if (self->encoding == HR_PARQUET_DELTA_LENGTH_BYTE_ARRAY)
        return hr_delta_next(&self->lengths, &number) ? take(self, number, place) : damaged(self);
    if (!hr_runs_read(&self->indices, 1, &number)) return damaged(self);
    *place = HR_BUF_ITEMS(*self->dictionary, hr_parquet_place)[number];
    return HR_OK;
}

static hr_status start_indices(search *self)
{
    hr_status rc = move_window(self, HR_PARQUET_MAX_PAGE_BYTES);
    if (rc) return rc;
    hr_values values = {0};
    hr_values_layout layout = {self->encoding, HR_PARQUET_BYTE_ARRAY, 0,
                               (uint32_t)HR_BUF_COUNT(*self->dictionary, hr_parquet_place),
                               hr_page_kernels_for(self->scratch->cpu)};
    rc = hr_values_start(&values, layout, self->window, self->err);
    self->indices = values.runs;
    return rc;
}

static hr_status start_lengths(search *self, const hr_page *page)
{
    hr_status rc = move_window(self, HR_MIN(LENGTHS_BOUND(page->count), HR_PARQUET_MAX_PAGE_BYTES));
    if (rc) return rc;
    if (!hr_delta_start(&self->lengths, self->window, hr_page_kernels_for(self->scratch->cpu)))
        return damaged(self);
    const uint8_t *end = hr_delta_end(&self->lengths);
    if (!end) return HR_END;
    self->at += end - self->window.data;
    return HR_OK;
}

static hr_status start_values(search *self, const hr_page *page, int64_t at, int encoding)
{
    self->encoding = encoding;
    self->window_at = self->at = at;
    self->end = page->end;
    self->window = (hr_bytes){0};
    hr_status rc = hr_page_verify(self->chunk, page, self->scratch, self->err);
    if (rc) return rc;
    switch (encoding) {
    case HR_PARQUET_PLAIN: return HR_OK;
    case HR_PARQUET_PLAIN_DICTIONARY:
    case HR_PARQUET_RLE_DICTIONARY: return start_indices(self);
    case HR_PARQUET_DELTA_LENGTH_BYTE_ARRAY: return start_lengths(self, page);
    default: return HR_END;
    }
}

static hr_status add_place(search *self, bool is_null, hr_buf *places)
{
    hr_parquet_place place = {0};
    hr_status rc = is_null ? HR_OK : next_place(self, &place);
    return rc || hr_buf_append(places, &place, sizeof place) ? rc : hr_no_memory(self->err);
}

static hr_status search_dictionary(search *self, const hr_page *page, hr_buf *places)
{
    if (page->is_compressed || page->count > HR_PARQUET_MAX_DICTIONARY_VALUES ||
        (page->encoding != HR_PARQUET_PLAIN && page->encoding != HR_PARQUET_PLAIN_DICTIONARY))
        return HR_END;
    hr_status rc = start_values(self, page, page->body, HR_PARQUET_PLAIN);
    for (int32_t i = 0; i < page->count && !rc; i++) rc = add_place(self, false, places);
    return rc;
}

static hr_status search_rows(search *self, const hr_page *page, hr_buf *places)
{
    const hr_parquet_column *column = self->chunk->column;
    hr_parquet_scratch *scratch = self->scratch;
    if (page->is_compressed) return HR_END;
    hr_bytes levels;
    hr_page_parts parts;
    hr_status rc =
        hr_page_load_levels(self->chunk, page, scratch, &scratch->inflated, &levels, self->err);
    if (!rc)
        rc = hr_page_split(column, page, levels, scratch->cpu, &scratch->levels, &parts, self->err);
    if (!rc) rc = start_values(self, page, page->body + (int64_t)levels.size, page->encoding);
    uint8_t definitions[BATCH];
    for (size_t left = (size_t)page->count, step; left && !rc; left -= step) {
        step = HR_MIN(left, BATCH);
        if (!hr_runs_read_bytes(&parts.definitions, step, definitions))
            return hr_page_bad_levels(self->err);
        for (size_t i = 0; i < step && !rc; i++)
            rc = add_place(self, definitions[i] != column->max_definition, places);
    }
    return rc;
}

static hr_status check_column(const hr_parquet_chunk *chunk, hr_error *err)
{
    const hr_parquet_column *column = chunk->column;
    if (column->type != HR_PARQUET_BYTE_ARRAY || column->conversion != HR_PARQUET_BYTES ||
        column->max_repetition)
        return HR_END;
    return hr_chunk_blame(chunk, 0, chunk->rows ? hr_chunk_check(chunk, err) : HR_OK, err);
}

hr_status hr_parquet_find_dictionary_places(const hr_parquet_chunk *chunk,
                                            hr_parquet_scratch *scratch, hr_buf *places,
                                            hr_error *err)
{
    hr_status rc = check_column(chunk, err);
    if (rc || !chunk->rows) return rc;
    search self = {.chunk = chunk, .scratch = scratch, .err = err};
    hr_page page;
    rc = hr_page_read_header(chunk, chunk->info->offset, scratch, &page, err);
    if (!rc && page.type == HR_PAGE_DICTIONARY) rc = search_dictionary(&self, &page, places);
    hr_buf_free(&self.memory);
    return hr_chunk_blame(chunk, chunk->info->offset, rc, err);
}

/* `*at` is the page that fails. */
static hr_status search_pages(search *self, const hr_parquet_page_start *start, hr_buf *places,
                              int64_t *at)
{
    int64_t left = start[1].row - start->row;
    if (left > MOST_ROWS) return HR_END;
    hr_page page;
    for (int64_t next = *at; left > 0 && next < start[1].offset; next = page.end) {
        *at = next;
        hr_status rc = hr_page_read_header(self->chunk, next, self->scratch, &page, self->err);
        if (rc) return rc;
        if (!hr_page_has_rows(&page)) continue;
        left -= page.count;
        if (left >= 0) rc = search_rows(self, &page, places);
        if (rc) return rc;
    }
    return left ? hr_page_misindexed(self->err) : HR_OK;
}

hr_status hr_parquet_find_places(const hr_parquet_chunk *chunk, const hr_parquet_page_start *start,
                                 const hr_buf *dictionary, hr_parquet_scratch *scratch,
                                 hr_buf *places, hr_error *err)
{
    hr_status rc = check_column(chunk, err);
    if (rc) return rc;
    search self = {.chunk = chunk, .scratch = scratch, .dictionary = dictionary, .err = err};
    int64_t at = start->offset;
    rc = search_pages(&self, start, places, &at);
    hr_buf_free(&self.memory);
    return hr_chunk_blame(chunk, at, rc, err);
}
