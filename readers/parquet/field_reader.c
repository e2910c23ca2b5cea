#include "readers/parquet/field_reader.h"

#include <inttypes.h>

/* A few bytes of a page can stand for a dictionary's longest value many times over. */
#define MOST_BYTES_BEYOND_A_RECORD ((size_t)1 << 30)
/* Over a network, a chunk of up to this size comes sooner as a whole than its headers one by one.
 */
#define SMALL_CHUNK_BYTES (4 << 20)
#define CACHE_LINE_BYTES 64

typedef struct reading {
    hr_field_reader *reader;
    hr_field_workspace *work;
    const hr_tile_field *field;
    const hr_row_group *group;
    const hr_shard_field *how;
    hr_gathered *rows;
    size_t unit; /* of a value in `rows` */
} reading;

static hr_status list_pages(hr_field_workspace *work, const hr_row_group *group, int field,
                            const hr_buf **starts, hr_error *err)
{
    hr_status rc = hr_parquet_table_pages(work->table, group, field, &work->scratch, starts, err);
    if (!rc && !(*starts)->size) *starts = NULL;
    return rc;
}

static bool jumps_to(const hr_field_reader *reader, const hr_row_group *group, const hr_tile *tile)
{
    return tile->rows.first != (reader->group == group ? reader->next_row : 0);
}

/* Where those rows would lie if all took the same room. */
static void expect_share(const hr_parquet_chunk *chunk, int64_t first, int64_t count)
{
    const hr_parquet_chunk_info *info = chunk->info;
    int64_t file_size = hr_file_size(chunk->file);
    if (info->offset < 0 || info->size < 0 || info->size > file_size - info->offset) return;
    double row_bytes = (double)info->size / (double)chunk->rows;
    hr_file_expect(chunk->file, info->offset + (int64_t)(row_bytes * (double)first),
                   (int64_t)(row_bytes * (double)count));
}

hr_status hr_field_reader_expect(const hr_field_reader *reader, hr_field_workspace *work, int field,
                                 const hr_row_group *group, hr_tile *const *tiles, size_t count,
                                 hr_error *err)
{
    hr_parquet_chunk chunk;
    if (!hr_parquet_table_chunk(work->table, group, field, &chunk)) return HR_OK;
    bool jumps = jumps_to(reader, group, tiles[0]);
    int64_t first = tiles[0]->rows.first, end = first;
    for (size_t i = 0; i < count; i++) {
        jumps |= tiles[i]->rows.first != end;
        end = tiles[i]->rows.first + tiles[i]->rows.count;
    }
    bool is_small = chunk.info->size <= SMALL_CHUNK_BYTES;
    if (is_small && reader->group != group) hr_parquet_expect_rows(&chunk, NULL, 0, group->rows);
    if (!is_small && !jumps) expect_share(&chunk, first, end - first);
    if (is_small || !jumps) return HR_OK;
    const hr_buf *starts;
    hr_status rc = list_pages(work, group, field, &starts, err);
    for (size_t i = 0; !rc && starts && i < count; i++)
        hr_parquet_expect_rows(&chunk, starts, tiles[i]->rows.first, tiles[i]->rows.count);
    return rc;
}

/* A reader that only goes on from the group's start needs no list of pages. But an offset index
 * also tells that a page is miscounted, and that must not depend on whether a reader jumps. */
static hr_status turn_to_group(const reading *job, bool jumps, hr_error *err)
{
    hr_field_reader *reader = job->reader;
    hr_field_workspace *work = job->work;
    int field = job->field->field;
    bool is_there = reader->group == job->group;
    const hr_buf *starts = is_there ? reader->starts : NULL;
    if (is_there && (starts || !jumps)) return HR_OK;
    hr_parquet_chunk chunk;
    (void)hr_parquet_table_chunk(work->table, job->group, field, &chunk);
    bool lists = jumps || chunk.info->index_size > 0;
    hr_status rc = lists ? list_pages(work, job->group, field, &starts, err) : HR_OK;
    if (rc || (is_there && !starts)) return rc;
    if (!reader->cursor) reader->cursor = hr_parquet_cursor_create(work->dictionaries->allocator);
    if (!reader->cursor) return hr_no_memory(err);
    if (!is_there) {
        reader->group = NULL;
        hr_dictionaries_give_back(work->dictionaries, reader->dictionary);
        rc = hr_dictionaries_take(work->dictionaries, field, work->table->source->field_count,
                                  &chunk, &work->scratch, &reader->dictionary, err);
        if (rc) return rc;
    }
    hr_parquet_cursor_start(reader->cursor, &chunk, &reader->dictionary->content, starts);
    reader->group = job->group;
    reader->starts = starts;
    return HR_OK;
}

/* Of rows that are read together. */
static size_t most_bytes(const reading *job)
{
    return (size_t)job->work->table->source->max_record_bytes + MOST_BYTES_BEYOND_A_RECORD;
}

static hr_status append(const reading *job, hr_row_range rows, hr_error *err)
{
    const hr_shard_field *how = job->how;
    hr_field_workspace *work = job->work;
    hr_gathered *into = how->is_exact ? job->rows : &work->stored;
    if (!how->is_exact) {
        into->column = how->column;
        for (int level = 0; level < HR_MAX_LOD; level++) into->lod[level].size = 0;
        if (!hr_gathered_clear(into)) return hr_no_memory(err);
    }
    size_t most = most_bytes(job);
    hr_status rc = hr_parquet_read(job->reader->cursor, rows.first, rows.count,
                                   into->values.size + most, &work->scratch, into, err);
    if (rc == HR_END)
        return hr_fail(err, HR_EDATA,
                       "column '%s': %" PRId64 " of its rows have over %zu bytes together",
                       how->column->field.name, rows.count, most);
    return rc || how->is_exact ? rc : hr_dataset_convert(how, into, rows.count, job->rows, err);
}

/* Takes back what a failed read has added after `before`, and adds rows of zeros or of no items. */
static bool replace_by_blanks(const reading *job, const hr_gathered *before, int64_t count)
{
    hr_gathered *rows = job->rows;
    rows->values.size = before->values.size;
    rows->nulls.size = before->nulls.size;
    for (int level = 0; level < HR_MAX_LOD; level++)
        rows->lod[level].size = before->lod[level].size;
    if (job->field->is_ragged) {
        int64_t *offsets = hr_buf_extend(&rows->lod[0], (size_t)count * sizeof *offsets);
        if (!offsets) return false;
        for (int64_t i = 0; i < count; i++) offsets[i] = offsets[i - 1];
    } else {
        void *values = hr_buf_extend(&rows->values, (size_t)count * job->unit);
        if (!values) return false;
        memset(values, 0, (size_t)count * job->unit);
    }
    rows->size = rows->values.size;
    return true;
}

/* Tiles differ with threads and memory, so damage is judged block by block. With `ruin`, all of
 * them are bad for that reason. */
static hr_status read_around_damage(const reading *job, hr_tile *tile, const hr_error *ruin,
                                    hr_error *err)
{
    if (!hr_gathered_clear(job->rows)) return hr_no_memory(err);
    int64_t step = ruin ? tile->rows.count : job->group->block_rows;
    for (int64_t done = 0; done < tile->rows.count; done += step) {
        hr_row_range rows = {tile->rows.first + done, HR_MIN(step, tile->rows.count - done)};
        hr_gathered before = *job->rows;
        hr_error why;
        hr_status rc = ruin ? hr_error_copy(&why, ruin) : append(job, rows, &why);
        if (!rc) continue;
        if (rc != HR_EDATA) return hr_error_copy(err, &why);
        const hr_error *reason = hr_tile_keep_reason(tile, &why);
        if (!reason || !replace_by_blanks(job, &before, rows.count)) return hr_no_memory(err);
        hr_tile_spoil(tile, (hr_row_range){done, rows.count}, reason);
    }
    return HR_OK;
}

static hr_status read_column(const reading *job, hr_tile *tile, hr_error *err)
{
    bool jumps = jumps_to(job->reader, job->group, tile);
    job->reader->next_row = tile->rows.first + tile->rows.count;
    hr_status rc = turn_to_group(job, jumps, err);
    if (!rc) {
        rc = append(job, tile->rows, err);
        if (rc != HR_EDATA) return rc;
        rc = turn_to_group(job, true, err);
    }
    if (rc && rc != HR_EDATA) return rc;
    hr_error ruin = *err;
    return read_around_damage(job, tile, rc ? &ruin : NULL, err);
}

static hr_status mark_nulls(const reading *job, size_t unit, hr_tile *tile, hr_error *err)
{
    if (!job->rows->nulls.size) return HR_OK;
    return hr_tile_mark_nulls(tile, job->field, job->rows, unit) ? HR_OK : hr_no_memory(err);
}

static hr_status read_whole(const reading *job, hr_tile *tile, hr_error *err)
{
    if (!hr_gathered_clear(job->rows)) return hr_no_memory(err);
    hr_status rc = job->how->column
                       ? read_column(job, tile, err)
                       : hr_dataset_make_up(&job->work->table->dataset, job->group->file,
                                            job->field->field, tile->rows.count, job->rows, err);
    return rc ? rc : mark_nulls(job, job->unit, tile, err);
}

/* HR_END or HR_EDATA if the rows must be read at their full size. */
static hr_status read_low_halves(const reading *job, hr_tile *tile, hr_error *err)
{
    hr_field_reader *reader = job->reader;
    if (reader->read_whole == job->group) return HR_END;
    if (!hr_gathered_clear(job->rows)) return hr_no_memory(err);
    hr_status rc = turn_to_group(job, jumps_to(reader, job->group, tile), err);
    if (!rc)
        rc = hr_parquet_read_narrow(reader->cursor, tile->rows.first, tile->rows.count,
                                    &job->work->scratch, job->rows, err);
    if (rc == HR_END) reader->read_whole = job->group;
    if (rc) return rc;
    reader->next_row = tile->rows.first + tile->rows.count;
    return mark_nulls(job, job->field->unit, tile, err);
}

static hr_status read_narrow(const reading *job, hr_tile *tile, hr_error *err)
{
    hr_status rc = read_low_halves(job, tile, err);
    if (rc != HR_END && rc != HR_EDATA) return rc;
    rc = read_whole(job, tile, err);
    if (rc) return rc;
    return hr_tile_narrow(tile, job->field, job->rows->values.data) ? HR_OK : hr_no_memory(err);
}

static size_t spanned_bytes(const hr_buf *spans)
{
    const hr_span *items = HR_BUF_ITEMS(*spans, hr_span);
    size_t bytes = 0;
    for (size_t i = 0; i < HR_BUF_COUNT(*spans, hr_span); i++)
        bytes += items[i].end - items[i].begin;
    return bytes;
}

/* HR_END or HR_EDATA if the strings must be copied. */
static hr_status point_into_dictionary(const reading *job, hr_tile *tile, hr_error *err)
{
    hr_field_reader *reader = job->reader;
    if (!job->work->keeps_pages || reader->read_whole == job->group || !job->how->column ||
        !job->how->is_exact || job->rows->column->field.lod_levels > 1)
        return HR_END;
    hr_status rc = turn_to_group(job, jumps_to(reader, job->group, tile), err);
    if (rc) return rc;
    if (!reader->dictionary->page) return HR_END;
    if (!hr_gathered_clear(job->rows)) return hr_no_memory(err);
    rc = hr_parquet_read_spans(reader->cursor, tile->rows.first, tile->rows.count,
                               &job->work->scratch, job->rows, err);
    /* Which rows are bad must not depend on whether they are copied. */
    if (!rc && spanned_bytes(&job->rows->values) > most_bytes(job)) rc = HR_END;
    if (rc == HR_END) reader->read_whole = job->group;
    if (rc) return rc;
    reader->next_row = tile->rows.first + tile->rows.count;
    return hr_tile_point_into(tile, job->field, reader->dictionary->page, &job->rows->values)
               ? HR_OK
               : hr_no_memory(err);
}

static hr_status read_ragged(const reading *job, hr_tile *tile, hr_error *err)
{
    hr_status rc = point_into_dictionary(job, tile, err);
    if (rc != HR_END && rc != HR_EDATA) return rc;
    rc = read_whole(job, tile, err);
    if (rc) return rc;
    return hr_tile_store_ragged(tile, job->field, job->rows) ? HR_OK : hr_no_memory(err);
}

hr_status hr_field_reader_read(hr_field_reader *reader, hr_field_workspace *work,
                               const hr_tile_field *field, const hr_row_group *group, hr_tile *tile,
                               hr_error *err)
{
    const hr_dataset *dataset = &work->table->dataset;
    hr_gathered *rows = &work->rows[field->field];
    if (!rows->column) {
        rows->column = &dataset->columns[field->field];
        rows->values.allocator = work->dictionaries->allocator;
        hr_gathered_set_fill(rows, dataset->fill);
    }
    reading job = {reader,
                   work,
                   field,
                   group,
                   &dataset->shards[group->file][field->field],
                   rows,
                   field->is_narrow ? sizeof(uint64_t) : field->unit};
    if (field->is_ragged) return read_ragged(&job, tile, err);
    return field->is_narrow ? read_narrow(&job, tile, err) : read_whole(&job, tile, err);
}

/* Memory gives lines far faster in their order than as look-ups miss them. Values that seldom recur
 * are looked up in their order anyway. */
void hr_field_reader_warm(const hr_field_reader *reader, const hr_row_group *group, int64_t rows)
{
    if (reader->group != group) return;
    const hr_parquet_dictionary *dictionary = &reader->dictionary->content;
    size_t lines = dictionary->values.size / CACHE_LINE_BYTES;
    if (dictionary->count > group->rows / 2 || lines > (size_t)rows) return;
    const volatile uint8_t *values = dictionary->values.data;
    for (size_t line = 0; line < lines; line++) (void)values[line * CACHE_LINE_BYTES];
}

void hr_field_reader_close(hr_field_reader *reader, hr_dictionaries *dictionaries)
{
    hr_dictionaries_give_back(dictionaries, reader->dictionary);
    hr_parquet_cursor_free(reader->cursor);
    *reader = (hr_field_reader){0};
}
