#include "readers/parquet/file/dictionary.h"

#include "core/base/span.h"
#include "readers/parquet/file/numbers.h"
#include "readers/parquet/file/page.h"

#define VIEWS 256

/* Before any memory is taken for the values that a header claims. */
static bool can_hold(const hr_parquet_column *column, size_t size, size_t count)
{
    if (column->type == HR_PARQUET_BOOLEAN) return count <= HR_MIN(size * 8, 2);
    return count <= size / (column->stored_size ? column->stored_size : sizeof(uint32_t));
}

static hr_status find_spans(hr_parquet_dictionary *self, hr_values *values, size_t count,
                            hr_error *err)
{
    hr_span *spans = hr_buf_extend(&self->spans, count * sizeof *spans);
    if (!spans) return hr_no_memory(err);
    hr_bytes views[VIEWS];
    for (size_t step; count; count -= step) {
        step = HR_MIN(count, VIEWS);
        hr_status rc = hr_values_view(values, &step, views, err);
        if (rc) return rc;
        for (size_t i = 0; i < step; i++) {
            uint32_t begin = (uint32_t)(views[i].data - self->values.data);
            *spans++ = (hr_span){begin, begin + (uint32_t)views[i].size};
        }
    }
    return HR_OK;
}

/* In place. False, with nothing changed, unless all the values fit in 2 bytes. */
static bool halve(uint8_t *items, size_t count)
{
    uint32_t bits = 0;
    for (size_t i = 0; i < count; i++) bits |= hr_load_le32(items + 4 * i);
    if (bits > UINT16_MAX) return false;
    for (size_t i = 0; i < count; i++)
        hr_store_le16(items + 2 * i, (uint16_t)hr_load_le32(items + 4 * i));
    return true;
}

/* Most columns of int64 hold far smaller numbers, and a look-up costs what it misses in the cache.
 */
static hr_status keep_narrowed(hr_parquet_dictionary *self, const uint8_t *items, size_t count,
                               hr_cpu_flags cpu, hr_error *err)
{
    uint8_t *to = hr_buf_room(&self->values, count * 4);
    if (!to) return hr_no_memory(err);
    if (hr_page_kernels_for(cpu)->narrow(items, count, to)) {
        self->stored_size = halve(to, count) ? 2 : 4;
        self->values.size = count * self->stored_size;
        return HR_OK;
    }
    self->stored_size = 8;
    return hr_buf_append(&self->values, items, count * 8) ? HR_OK : hr_no_memory(err);
}

static hr_status decode(hr_parquet_dictionary *self, const hr_parquet_chunk *chunk,
                        const hr_page *page, hr_parquet_scratch *scratch, hr_error *err)
{
    const hr_parquet_column *column = chunk->column;
    size_t count = (size_t)page->count;
    if (page->encoding != HR_PARQUET_PLAIN && page->encoding != HR_PARQUET_PLAIN_DICTIONARY)
        return hr_fail(err, HR_EDATA, "a dictionary cannot have the encoding %d", page->encoding);
    bool has_bytes = column->conversion == HR_PARQUET_BYTES;
    bool is_as_stored =
        column->conversion == HR_PARQUET_AS_STORED && column->type != HR_PARQUET_BOOLEAN;
    bool narrows = is_as_stored && column->type == HR_PARQUET_INT64;
    /* Mostly the page is the dictionary as it stands. */
    bool is_kept = has_bytes || (is_as_stored && !narrows);
    hr_bytes body;
    hr_status rc = hr_page_load(chunk, page, scratch, is_kept ? &self->values : &scratch->inflated,
                                &body, err);
    if (rc) return rc;
    if (!can_hold(column, body.size, count))
        return hr_fail(err, HR_EDATA, "the dictionary cannot hold its %zu values", count);
    if (narrows) return keep_narrowed(self, body.data, count, scratch->cpu, err);
    self->stored_size = column->item_size;
    if (is_kept && body.data != self->values.data) {
        if (!hr_buf_append(&self->values, body.data, body.size)) return hr_no_memory(err);
        body.data = self->values.data;
    }
    if (is_as_stored) return HR_OK;

    /* Plain values hold no memory. */
    hr_values values = {0};
    hr_values_layout layout = {HR_PARQUET_PLAIN, column->type, column->stored_size, 0,
                               hr_page_kernels_for(scratch->cpu)};
    rc = hr_values_start(&values, layout, body, err);
    if (rc) return rc;
    if (has_bytes) return find_spans(self, &values, count, err);
    void *to = hr_buf_extend(&self->values, count * column->item_size);
    return to ? hr_parquet_read_numbers(column, &values, count, to, err) : hr_no_memory(err);
}

/* Old writers do not say in the footer that there is one, so the first page decides. */
hr_status hr_parquet_dictionary_load(hr_parquet_dictionary *self, const hr_parquet_chunk *chunk,
                                     hr_parquet_scratch *scratch, hr_error *err)
{
    self->count = 0;
    self->values.size = self->spans.size = 0;
    if (!chunk->rows || chunk->column->conversion == HR_PARQUET_ALL_NULL) return HR_OK;
    hr_status rc = hr_chunk_check(chunk, err);
    if (rc) return hr_chunk_blame(chunk, 0, rc, err);
    hr_page page;
    rc = hr_page_read_header(chunk, chunk->info->offset, scratch, &page, err);
    if (!rc && page.type == HR_PAGE_DICTIONARY) {
        if (page.count > HR_PARQUET_MAX_DICTIONARY_VALUES)
            rc = hr_fail(err, HR_EDATA, "the dictionary has more than %d values",
                         HR_PARQUET_MAX_DICTIONARY_VALUES);
        if (!rc) rc = decode(self, chunk, &page, scratch, err);
        if (!rc) self->count = (uint32_t)page.count;
    }
    return hr_chunk_blame(chunk, chunk->info->offset, rc, err);
}

void hr_parquet_dictionary_free(hr_parquet_dictionary *self)
{
    hr_buf_free(&self->values);
    hr_buf_free(&self->spans);
    self->count = 0;
}
