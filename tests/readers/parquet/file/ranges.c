#include "tests/readers/parquet/file/ranges.h"

#include "readers/parquet/file/places.h"
#include "tests/support/cpu_sets.h"

#define RANGES 6

typedef struct reading {
    column_reading result;
    hr_parquet_chunk chunk;
    int64_t first_row;
    hr_parquet_scratch scratch;
    hr_parquet_dictionary dictionary;
    hr_parquet_cursor *cursor;
    hr_buf starts, places, dictionary_places, bytes;
    hr_gathered range;
    size_t most_bytes;
    hr_rng *rng;
} reading;

/* Whether `part` has the rows of `whole` from `first` to `end`, and their nulls where it notes. */
static bool are_same(const hr_gathered *part, const hr_gathered *whole, int64_t first, int64_t end)
{
    const hr_field *field = &whole->column->field;
    int ragged = field->lod_levels > 0;
    size_t unit = 0;
    (void)hr_shape_bytes(field->dtype, field->shape + ragged, field->rank - ragged, &unit);
    for (int level = 0; level < field->lod_levels; level++) {
        const int64_t *all = HR_BUF_ITEMS(whole->lod[level], int64_t);
        if (HR_BUF_COUNT(part->lod[level], int64_t) != (size_t)(end - first + 1)) return false;
        for (int64_t i = first; i <= end; i++)
            if (HR_BUF_ITEMS(part->lod[level], int64_t)[i - first] != all[i] - all[first])
                return false;
        first = all[first];
        end = all[end];
    }
    size_t start = (size_t)first * unit, size = (size_t)(end - first) * unit, nulls = 0;
    if (part->values.size != size || start + size > whole->values.size) return false;
    for (size_t i = 0; i < HR_BUF_COUNT(whole->nulls, int64_t); i++) {
        size_t offset = HR_BUF_ITEMS(whole->nulls, size_t)[i] - start;
        if (offset >= size) continue;
        if (nulls == HR_BUF_COUNT(part->nulls, int64_t) ||
            HR_BUF_ITEMS(part->nulls, size_t)[nulls++] != offset)
            return false;
    }
    return nulls == HR_BUF_COUNT(part->nulls, int64_t) &&
           (!size || memcmp(part->values.data, whole->values.data + start, size) == 0);
}

/* Ranges mostly follow each other, as a source asks for them. */
static hr_status compare_ranges(reading *self, const hr_buf *starts, hr_error *err)
{
    hr_parquet_cursor_start(self->cursor, &self->chunk, &self->dictionary, starts);
    int64_t rows = self->chunk.rows, end = 0;
    for (int i = 0; i < RANGES; i++) {
        int64_t first = end < rows && hr_rng_below(self->rng, 3) ? end : 0;
        if (hr_rng_below(self->rng, 3))
            first += (int64_t)hr_rng_below(self->rng, (uint64_t)(rows - first));
        end = first + 1 + (int64_t)hr_rng_below(self->rng, (uint64_t)(rows - first));
        self->scratch.cpu = some_cpu_set(hr_rng_next(self->rng));
        if (!hr_gathered_clear(&self->range)) return hr_no_memory(err);
        hr_status rc = hr_parquet_read(self->cursor, first, end - first, SIZE_MAX, &self->scratch,
                                       &self->range, err);
        if (rc) return rc;
        if (!are_same(&self->range, &self->result.rows, self->first_row + first,
                      self->first_row + end))
            self->result.difference = "a range differs from the whole";
    }
    return HR_OK;
}

static hr_status compare_place(reading *self, hr_parquet_place place, int64_t row, hr_error *err)
{
    const hr_gathered *whole = &self->result.rows;
    const int64_t *ends = HR_BUF_ITEMS(whole->lod[0], int64_t) + self->first_row + row;
    if (!hr_buf_room(&self->bytes, place.size)) return hr_no_memory(err);
    hr_status rc = hr_file_read(self->chunk.file, place.offset, self->bytes.data, place.size, err);
    if (rc) return rc;
    if (place.size != ends[1] - ends[0] ||
        (place.size && memcmp(self->bytes.data, whole->values.data + ends[0], place.size) != 0))
        self->result.difference = "a place holds other bytes than its row";
    self->result.placed++;
    return HR_OK;
}

static hr_status compare_places(reading *self, hr_error *err)
{
    self->places.size = self->dictionary_places.size = 0;
    hr_status rc = hr_parquet_find_dictionary_places(&self->chunk, &self->scratch,
                                                     &self->dictionary_places, err);
    const hr_parquet_page_start *start = HR_BUF_ITEMS(self->starts, hr_parquet_page_start);
    for (; !rc && start->row < self->chunk.rows; start++)
        rc = hr_parquet_find_places(&self->chunk, start, &self->dictionary_places, &self->scratch,
                                    &self->places, err);
    if (rc) return rc == HR_END ? HR_OK : rc;
    if (HR_BUF_COUNT(self->places, hr_parquet_place) != (size_t)self->chunk.rows)
        self->result.difference = "there is not one place for each row";
    for (int64_t row = 0; row < self->chunk.rows && !rc && !self->result.difference; row++)
        rc = compare_place(self, HR_BUF_ITEMS(self->places, hr_parquet_place)[row], row, err);
    return rc;
}

static hr_status read_chunk(reading *self, hr_error *err)
{
    self->scratch.cpu = HR_CPU_C;
    hr_status rc = hr_parquet_dictionary_load(&self->dictionary, &self->chunk, &self->scratch, err);
    if (!rc) rc = hr_parquet_list_pages(&self->chunk, &self->scratch, &self->starts, err);
    if (rc || !self->chunk.rows) return rc;
    hr_parquet_cursor_start(self->cursor, &self->chunk, &self->dictionary, &self->starts);
    rc = hr_parquet_read(self->cursor, 0, self->chunk.rows, self->most_bytes, &self->scratch,
                         &self->result.rows, err);
    if (!rc) rc = compare_ranges(self, &self->starts, err);
    /* A damaged index may start at other pages than the footer does. */
    if (!rc && !self->chunk.info->index_size) rc = compare_ranges(self, NULL, err);
    return rc ? rc : compare_places(self, err);
}

column_reading read_column(const hr_parquet_footer *footer, hr_file *file, int column,
                           size_t most_bytes, hr_rng *rng)
{
    reading self = {.cursor = hr_parquet_cursor_create(NULL), .most_bytes = most_bytes, .rng = rng};
    hr_error *err = &self.result.error;
    self.range.column = self.result.rows.column = &footer->schema.fields[column];
    hr_status rc = self.cursor && hr_gathered_clear(&self.result.rows) ? HR_OK : hr_no_memory(err);
    for (int64_t group = 0; group < footer->group_count && !rc; group++) {
        self.chunk = hr_parquet_chunk_of(footer, file, group, column);
        self.first_row = footer->groups[group].first_row;
        rc = read_chunk(&self, err);
    }
    err->status = rc;
    hr_parquet_scratch_free(&self.scratch);
    hr_parquet_dictionary_free(&self.dictionary);
    hr_parquet_cursor_free(self.cursor);
    hr_buf_free(&self.starts);
    hr_buf_free(&self.places);
    hr_buf_free(&self.dictionary_places);
    hr_buf_free(&self.bytes);
    hr_gathered_free(&self.range);
    return self.result;
}
