#include "readers/parquet/table.h"

#include "core/media/unread.h"

#include <inttypes.h>

/* Frozen: shuffles, shards and states depend on where blocks end. A default shuffle window has room
 * for HR_BLOCKS_PER_WINDOW blocks of this size. */
#define BLOCK_BYTES (128 << 10)
#define UNSHUFFLED_BLOCK_ROWS 256
/* Frozen, likewise. A source lists its blocks, so those of a huge one are larger. */
#define MOST_BLOCKS ((int64_t)1 << 23)
/* Frozen, likewise: what a row takes for each level of a ragged field, and for a partition's text.
 */
#define OFFSET_BYTES 8
#define PARTITION_BYTES 16
#define MOST_FIELD_BYTES ((int64_t)1 << 30)

/* Even a constant column takes more. */
#define MOST_ROWS_PER_BYTE 65536
#define MOST_ROWS ((int64_t)1 << 40)

hr_status hr_parquet_table_examine(hr_parquet_table *table, int64_t file, hr_bytes head,
                                   hr_error *err)
{
    const char *advice = hr_starts_with(head, HR_PARQUET_MAGIC, 4) ? NULL : hr_unread_advice(head);
    if (advice) return hr_fail(err, HR_EDATA, "%s", advice);
    const hr_input *input = &table->inputs.items[file];
    hr_parquet_footer *footer = &table->footers[file];
    if (input->compression)
        return hr_fail(err, HR_EDATA,
                       "it is compressed as a whole, so its footer cannot be read; decompress it");
    hr_status rc = hr_parquet_footer_read(footer, input->file, err);
    if (!rc && footer->rows / MOST_ROWS_PER_BYTE > hr_file_size(input->file))
        return hr_fail(err, HR_EDATA,
                       "its footer claims %" PRId64 " rows, which is over %d for each of its bytes",
                       footer->rows, MOST_ROWS_PER_BYTE);
    return rc;
}

static hr_status open_dataset(hr_parquet_table *table, const hr_source_request *request,
                              hr_error *err)
{
    hr_shard_schema *shards = hr_calloc(request->path_count, sizeof *shards);
    if (!shards) return hr_no_memory(err);
    for (int64_t file = 0; file < table->inputs.count; file++) {
        const hr_parquet_footer *footer = &table->footers[file];
        if (table->inputs.items[file].problem) continue;
        shards[file] = (hr_shard_schema){&footer->schema.arrow, footer->rows};
    }
    hr_status rc = hr_dataset_open(&table->dataset, table->source, request, "parquet", shards, err);
    hr_free(shards);
    return rc;
}

bool hr_parquet_table_chunk(const hr_parquet_table *table, const hr_row_group *group, int field,
                            hr_parquet_chunk *chunk)
{
    if (hr_row_group_problem(table, group)) return false;
    const hr_shard_field *how = &table->dataset.shards[group->file][field];
    if (how->column)
        *chunk =
            hr_parquet_chunk_of(&table->footers[group->file], table->inputs.items[group->file].file,
                                group->number, how->leaf);
    return how->column != NULL;
}

int64_t hr_parquet_table_field_bytes(const hr_parquet_table *table, const hr_row_group *group,
                                     int field)
{
    const hr_field *type = &table->source->fields[field];
    size_t fixed;
    if (hr_field_is_fixed(type, &fixed)) return (int64_t)HR_MIN(fixed, MOST_FIELD_BYTES);
    hr_parquet_chunk chunk;
    int64_t bytes = PARTITION_BYTES;
    if (hr_parquet_table_chunk(table, group, field, &chunk)) {
        const hr_parquet_chunk_info *info = chunk.info;
        if (chunk.column->conversion != HR_PARQUET_BYTES)
            bytes = HR_MIN(HR_MAX(info->values, 0) / group->rows, MOST_FIELD_BYTES) *
                    (int64_t)hr_item_size(type->dtype);
        else
            bytes = HR_MAX(HR_MAX(info->value_bytes, info->uncompressed_size), 0) / group->rows;
    }
    return HR_MIN(bytes, MOST_FIELD_BYTES) + (int64_t)type->lod_levels * OFFSET_BYTES;
}

static hr_status add_group(hr_parquet_table *table, hr_row_group group, hr_error *err)
{
    hr_source *source = table->source;
    int64_t before = table->first_index[table->group_count];
    if (group.rows > MOST_ROWS - before)
        return hr_fail(err, HR_EDATA, "%s: with it, the source has over %" PRId64 " rows",
                       table->inputs.items[group.file].path, MOST_ROWS);
    group.first_index = before;
    group.page_starts =
        hr_arena_calloc(&source->arena, (size_t)source->field_count, sizeof *group.page_starts);
    if (!group.page_starts) return hr_no_memory(err);
    for (int field = 0; field < source->field_count; field++)
        group.row_bytes += hr_parquet_table_field_bytes(table, &group, field);
    group.row_bytes = HR_MAX(group.row_bytes, 1);
    table->bytes += (double)group.row_bytes * (double)group.rows;
    table->groups[table->group_count++] = group;
    table->first_index[table->group_count] = before + group.rows;
    return HR_OK;
}

static int64_t count_groups(const hr_parquet_table *table, int64_t file)
{
    return table->inputs.items[file].problem ? 1 : table->footers[file].group_count;
}

/* So many groups come `before` the file's. */
static hr_status add_groups(hr_parquet_table *table, int64_t file, int64_t before, hr_error *err)
{
    if (table->inputs.items[file].problem)
        return add_group(table, (hr_row_group){file, 0, before, .rows = 1}, err);
    const hr_parquet_footer *footer = &table->footers[file];
    hr_status rc = HR_OK;
    for (int64_t number = 0; number < footer->group_count && !rc; number++) {
        hr_row_group group = {file, number, before + number, .rows = footer->groups[number].rows};
        if (group.rows) rc = add_group(table, group, err);
    }
    return rc;
}

static hr_status list_groups(hr_parquet_table *table, hr_error *err)
{
    hr_arena *arena = &table->source->arena;
    size_t most = 0;
    for (int64_t file = 0; file < table->inputs.count; file++)
        most += (size_t)count_groups(table, file);
    table->groups = hr_arena_calloc(arena, most, sizeof *table->groups);
    table->first_part = hr_arena_calloc(arena, most + 1, sizeof(int64_t));
    table->first_index = hr_arena_calloc(arena, most + 1, sizeof(int64_t));
    if (!table->groups || !table->first_part || !table->first_index) return hr_no_memory(err);
    hr_status rc = HR_OK;
    for (int64_t file = 0, before = 0; file < table->inputs.count && !rc; file++) {
        rc = add_groups(table, file, before, err);
        before += count_groups(table, file);
    }
    return rc;
}

static void cut_into_blocks(hr_parquet_table *table, int64_t wanted_rows)
{
    int64_t least_rows = table->first_index[table->group_count] / MOST_BLOCKS + 1;
    for (int64_t g = 0; g < table->group_count; g++) {
        hr_row_group *group = &table->groups[g];
        group->block_rows = HR_MAX(HR_MIN(wanted_rows, BLOCK_BYTES / group->row_bytes), least_rows);
        table->first_part[g + 1] =
            table->first_part[g] + (group->rows + group->block_rows - 1) / group->block_rows;
    }
}

hr_status hr_parquet_table_open(hr_parquet_table *table, const hr_source_request *request,
                                hr_examine_fn examine, hr_error *err)
{
    hr_source *source = table->source;
    table->footers = hr_arena_calloc(&source->arena, request->path_count, sizeof *table->footers);
    if (!table->footers) return hr_no_memory(err);
    table->inputs.takes_refused = true;
    bool map = request->buffer_type == HR_BUFFER_MMAP;
    hr_status rc = hr_inputs_open(&table->inputs, source, request, map, examine, err);
    if (!rc) rc = open_dataset(table, request, err);
    if (!rc) rc = list_groups(table, err);
    if (rc) return rc;
    cut_into_blocks(table, request->block_records ? request->block_records : UNSHUFFLED_BLOCK_ROWS);
    source->count = table->first_index[table->group_count];
    return HR_OK;
}

static void free_starts(hr_buf *starts)
{
    if (starts) hr_buf_free(starts);
    hr_free(starts);
}

void hr_parquet_table_close(hr_parquet_table *table)
{
    for (int64_t g = 0; g < table->group_count; g++)
        for (int field = 0; field < table->source->field_count; field++)
            free_starts(atomic_load(&table->groups[g].page_starts[field]));
    for (int64_t file = 0; file < table->inputs.count; file++)
        hr_parquet_footer_free(&table->footers[file]);
    hr_inputs_close(&table->inputs);
}

hr_status hr_parquet_table_pages(const hr_parquet_table *table, const hr_row_group *group,
                                 int field, hr_parquet_scratch *scratch, const hr_buf **starts,
                                 hr_error *err)
{
    hr_buf *known = atomic_load(&group->page_starts[field]);
    *starts = known;
    if (known) return HR_OK;
    hr_buf *made = hr_calloc(1, sizeof *made);
    if (!made) return hr_no_memory(err);
    hr_parquet_chunk chunk;
    hr_status rc = HR_OK;
    if (hr_parquet_table_chunk(table, group, field, &chunk))
        rc = hr_parquet_list_pages(&chunk, scratch, made, err);
    if (rc == HR_EDATA) {
        hr_buf_free(made);
        rc = HR_OK;
    }
    /* Another thread may have listed them meanwhile. */
    bool kept = !rc && atomic_compare_exchange_strong(&group->page_starts[field], &known, made);
    if (!kept) free_starts(made);
    *starts = kept ? made : known;
    return rc;
}
