#include "readers/parquet/field_reader.h"

#include <inttypes.h>

/* A few bytes of a page can stand for a dictionary's longest value many times over. */
#define MOST_BYTES_BEYOND_A_RECORD ((size_t)1 << 30)
/* Of a row group. */
#define FEW_PART 16

static hr_status list_pages(const hr_field_reader *reader, const hr_row_group *group,
                            hr_parquet_scratch *scratch, const hr_buf **starts, hr_error *err)
{
    hr_status rc =
        hr_parquet_table_pages(reader->table, group, reader->field, scratch, starts, err);
    if (!rc && !(*starts)->size) *starts = NULL;
    return rc;
}

static bool jumps_to(const hr_field_reader *reader, const hr_row_group *group, const hr_tile *tile)
{
    return tile->rows.first != (reader->group == group ? reader->next_row : 0);
}

hr_status hr_field_reader_expect(hr_field_reader *reader, const hr_row_group *group,
                                 hr_tile *const *tiles, size_t count, hr_parquet_scratch *scratch,
                                 hr_error *err)
{
    hr_parquet_chunk chunk;
    if (!hr_parquet_table_chunk(reader->table, group, reader->field, &chunk)) return HR_OK;
    int64_t rows = 0;
    for (size_t i = 0; i < count; i++) rows += tiles[i]->rows.count;
    if (rows > group->rows / 2) {
        hr_parquet_expect_rows(&chunk, NULL, 0, group->rows);
        return HR_OK;
    }
    /* Without an index, listing the pages would read more than the first few rows need. */
    if (!chunk.info->index_size && rows < group->rows / FEW_PART &&
        !jumps_to(reader, group, tiles[0]))
        return HR_OK;
    const hr_buf *starts;
    hr_status rc = list_pages(reader, group, scratch, &starts, err);
    for (size_t i = 0; !rc && starts && i < count; i++)
        hr_parquet_expect_rows(&chunk, starts, tiles[i]->rows.first, tiles[i]->rows.count);
    return rc;
}

/* A reader that only goes on from the group's start needs no list of pages. */
static hr_status turn_to(hr_field_reader *reader, const hr_row_group *group, bool jumps,
                         hr_parquet_scratch *scratch, hr_error *err)
{
    const hr_buf *starts = reader->group == group ? reader->starts : NULL;
    hr_status rc = jumps && !starts ? list_pages(reader, group, scratch, &starts, err) : HR_OK;
    if (rc || (reader->group == group && reader->starts == starts)) return rc;
    if (!reader->cursor) reader->cursor = hr_parquet_cursor_create(reader->allocator);
    if (!reader->cursor) return hr_no_memory(err);
    if (reader->group != group) {
        reader->group = NULL;
        (void)hr_parquet_table_chunk(reader->table, group, reader->field, &reader->chunk);
        if (!reader->dictionary.values.data)
            reader->dictionary.values.allocator = reader->allocator;
        rc = hr_parquet_dictionary_load(&reader->dictionary, &reader->chunk, scratch, err);
        if (rc) return rc;
    }
    hr_parquet_cursor_start(reader->cursor, &reader->chunk, &reader->dictionary, starts);
    reader->group = group;
    reader->starts = starts;
    return HR_OK;
}

static hr_status append(hr_field_reader *reader, const hr_row_group *group, hr_row_range rows,
                        hr_parquet_scratch *scratch, hr_error *err)
{
    const hr_dataset *dataset = &reader->table->dataset;
    const hr_shard_field *how = &dataset->shards[group->file][reader->field];
    hr_gathered *into = how->is_exact ? &reader->rows : &reader->stored;
    if (!how->is_exact) {
        into->column = how->column;
        if (!hr_gathered_clear(into)) return hr_no_memory(err);
    }
    size_t most = (size_t)reader->table->source->max_record_bytes + MOST_BYTES_BEYOND_A_RECORD;
    hr_status rc = hr_parquet_read(reader->cursor, rows.first, rows.count, into->values.size + most,
                                   scratch, into, err);
    if (rc == HR_END)
        return hr_fail(err, HR_EDATA,
                       "column '%s': %" PRId64 " of its rows have over %zu bytes together",
                       how->column->field.name, rows.count, most);
    return rc || how->is_exact ? rc : hr_dataset_convert(how, into, rows.count, &reader->rows, err);
}

/* Takes back what a failed read has added after `before`, and adds rows of zeros or of no items. */
static bool replace_by_blanks(hr_gathered *rows, const hr_gathered *before,
                              const hr_tile_field *field, int64_t count)
{
    rows->values.size = before->values.size;
    rows->nulls.size = before->nulls.size;
    for (int level = 0; level < HR_MAX_LOD; level++)
        rows->lod[level].size = before->lod[level].size;
    if (field->is_ragged) {
        int64_t *offsets = hr_buf_extend(&rows->lod[0], (size_t)count * sizeof *offsets);
        if (!offsets) return false;
        for (int64_t i = 0; i < count; i++) offsets[i] = offsets[i - 1];
    } else {
        void *values = hr_buf_extend(&rows->values, (size_t)count * field->unit);
        if (!values) return false;
        memset(values, 0, (size_t)count * field->unit);
    }
    rows->size = rows->values.size;
    return true;
}

/* Tiles differ with threads and memory, so damage is judged block by block. With `ruin`, all of
 * them are bad for that reason. */
static hr_status read_around_damage(hr_field_reader *reader, const hr_row_group *group,
                                    hr_tile *tile, const hr_tile_field *field, const hr_error *ruin,
                                    hr_parquet_scratch *scratch, hr_error *err)
{
    if (!hr_gathered_clear(&reader->rows)) return hr_no_memory(err);
    int64_t step = ruin ? tile->rows.count : group->block_rows;
    for (int64_t done = 0; done < tile->rows.count; done += step) {
        hr_row_range rows = {tile->rows.first + done, HR_MIN(step, tile->rows.count - done)};
        hr_gathered before = reader->rows;
        hr_error why;
        hr_status rc =
            ruin ? hr_error_copy(&why, ruin) : append(reader, group, rows, scratch, &why);
        if (!rc) continue;
        if (rc != HR_EDATA) return hr_error_copy(err, &why);
        hr_error_prefix(&why, "row group %" PRId64, group->number);
        const hr_error *reason = hr_tile_keep_reason(tile, &why);
        if (!reason || !replace_by_blanks(&reader->rows, &before, field, rows.count))
            return hr_no_memory(err);
        hr_tile_spoil(tile, (hr_row_range){done, rows.count}, reason);
    }
    return HR_OK;
}

static hr_status read_column(hr_field_reader *reader, const hr_row_group *group, hr_tile *tile,
                             const hr_tile_field *field, hr_parquet_scratch *scratch, hr_error *err)
{
    bool jumps = jumps_to(reader, group, tile);
    reader->next_row = tile->rows.first + tile->rows.count;
    hr_status rc = turn_to(reader, group, jumps, scratch, err);
    if (!rc) {
        rc = append(reader, group, tile->rows, scratch, err);
        if (rc != HR_EDATA) return rc;
        rc = turn_to(reader, group, true, scratch, err);
    }
    if (rc && rc != HR_EDATA) return rc;
    hr_error ruin = *err;
    return read_around_damage(reader, group, tile, field, rc ? &ruin : NULL, scratch, err);
}

hr_status hr_field_reader_read(hr_field_reader *reader, const hr_row_group *group, hr_tile *tile,
                               const hr_tile_field *field, hr_parquet_scratch *scratch,
                               hr_error *err)
{
    const hr_dataset *dataset = &reader->table->dataset;
    hr_gathered *rows = &reader->rows;
    if (!rows->column) {
        rows->column = &dataset->columns[reader->field];
        rows->values.allocator = reader->stored.values.allocator = reader->allocator;
        hr_gathered_set_fill(rows, dataset->fill);
    }
    if (!hr_gathered_clear(rows)) return hr_no_memory(err);
    hr_status rc =
        dataset->shards[group->file][reader->field].column
            ? read_column(reader, group, tile, field, scratch, err)
            : hr_dataset_make_up(dataset, group->file, reader->field, tile->rows.count, rows, err);
    if (rc || !rows->nulls.size) return rc;
    return hr_tile_mark_nulls(tile, field, rows) ? HR_OK : hr_no_memory(err);
}

void hr_field_reader_close(hr_field_reader *reader)
{
    hr_gathered_free(&reader->rows);
    hr_gathered_free(&reader->stored);
    hr_parquet_dictionary_free(&reader->dictionary);
    hr_parquet_cursor_free(reader->cursor);
    *reader = (hr_field_reader){
        .table = reader->table, .field = reader->field, .allocator = reader->allocator};
}
