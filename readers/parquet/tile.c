#include "readers/parquet/tile.h"

#include "core/base/search.h"
#include "core/step/missing.h"
#include "core/step/row_view.h"

#include <inttypes.h>

#define MOST_TILE_ROWS 4096

/* Ids and counts are mostly stored as int64, and moving their zeros about takes much of the time.
 */
static bool seems_narrow(const hr_parquet_table *table, int field)
{
    const hr_field *type = &table->source->fields[field];
    if (type->rank || type->lod_levels || (type->dtype != HR_INT64 && type->dtype != HR_UINT64))
        return false;
    /* A null would not fit. */
    if (table->dataset.fill < 0 || table->dataset.fill > UINT32_MAX) return false;
    for (const hr_row_group *group = table->groups; group < table->groups + table->group_count;
         group++) {
        hr_parquet_chunk chunk;
        if (hr_row_group_problem(table, group)) continue;
        if (!hr_parquet_table_chunk(table, group, field, &chunk) || !chunk.info->seems_narrow ||
            chunk.column->conversion != HR_PARQUET_AS_STORED ||
            chunk.column->type != HR_PARQUET_INT64 || chunk.column->max_repetition ||
            !table->dataset.shards[group->file][field].is_exact)
            return false;
    }
    return true;
}

/* Of the fixed fields of a row, as a sample has them. */
static size_t fixed_bytes(const hr_tile_layout *layout)
{
    return layout->stride + (size_t)layout->narrow_count * sizeof(uint32_t);
}

const hr_tile_layout *hr_tile_layout_create(const hr_parquet_table *table, const bool *wanted)
{
    hr_source *source = table->source;
    hr_arena *arena = &source->arena;
    hr_tile_layout *layout = hr_arena_calloc(arena, 1, sizeof *layout);
    hr_tile_field *fields = hr_arena_calloc(arena, (size_t)source->field_count, sizeof *fields);
    int64_t *row_bytes = hr_arena_calloc(arena, (size_t)table->group_count, sizeof *row_bytes);
    if (!layout || !fields || !row_bytes) return NULL;
    layout->fields = fields;
    layout->row_bytes = row_bytes;
    for (int f = 0; f < source->field_count; f++) {
        if (!wanted[f]) continue;
        bool is_ragged = source->fields[f].lod_levels > 0;
        bool is_narrow = seems_narrow(table, f);
        size_t spared = is_narrow ? sizeof(uint32_t) : 0;
        size_t unit = hr_field_unit(&source->fields[f]) - spared;
        size_t place = is_ragged ? (size_t)layout->ragged_count++ : layout->stride;
        if (!is_ragged) layout->stride += unit;
        layout->narrow_count += is_narrow;
        fields[layout->count++] = (hr_tile_field){f, is_ragged, is_narrow, place, unit};
        for (int64_t g = 0; g < table->group_count; g++)
            row_bytes[g] +=
                hr_parquet_table_field_bytes(table, &table->groups[g], f) - (int64_t)spared;
    }
    layout->is_too_long = fixed_bytes(layout) > (size_t)source->max_record_bytes;
    if (layout->is_too_long) layout->stride = 0;
    return layout;
}

/* Rows start on a cache line. */
static size_t header_bytes(const hr_tile_layout *layout)
{
    return (sizeof(hr_tile) + (size_t)layout->ragged_count * sizeof(hr_tile_column) + 63) / 64 * 64;
}

int64_t hr_tile_blocks(const hr_parquet_table *table, const hr_tile_layout *layout, int64_t group)
{
    int64_t room = HR_TILE_BYTES - (int64_t)header_bytes(layout);
    int64_t rows = HR_MIN(room / HR_MAX(layout->row_bytes[group], 1), MOST_TILE_ROWS);
    return HR_MAX(rows / table->groups[group].block_rows, 1);
}

static hr_block *create_block(size_t size, const hr_allocator *allocator)
{
    hr_block *block = hr_block_create();
    if (!block) return NULL;
    block->bytes.allocator = allocator;
    if (hr_block_room(block, size)) return block;
    hr_block_release(block);
    return NULL;
}

hr_tile *hr_tile_create(const hr_tile_layout *layout, const hr_row_group *group, hr_row_range rows,
                        const hr_allocator *allocator)
{
    size_t header = header_bytes(layout), size = header + (size_t)rows.count * layout->stride;
    hr_block *block = create_block(size, allocator);
    if (!block) return NULL;
    hr_tile *tile = (void *)block->bytes.data;
    *tile = (hr_tile){.block = block,
                      .layout = layout,
                      .rows = rows,
                      .first_index = group->first_index + rows.first,
                      .bytes = size,
                      .values = block->bytes.data + header};
    return tile;
}

static void *add_memory(hr_tile *tile, size_t size)
{
    hr_block *block = create_block(size, tile->block->bytes.allocator);
    if (block && hr_buf_append(&tile->block->kept, &block, sizeof(hr_block *))) {
        tile->bytes += size;
        return block->bytes.data;
    }
    hr_block_release(block);
    return NULL;
}

static void *add_zeros(hr_tile *tile, size_t size)
{
    void *memory = add_memory(tile, size);
    return memory ? memset(memory, 0, size) : NULL;
}

bool hr_tile_store_ragged(hr_tile *tile, const hr_tile_field *field, const hr_gathered *from)
{
    int levels = from->column->field.lod_levels;
    size_t size = from->values.size;
    for (int level = 0; level < levels; level++) size += from->lod[level].size;
    uint8_t *to = add_memory(tile, size);
    if (!to) return false;
    hr_tile_column *column = &tile->ragged[field->place];
    column->spans = NULL;
    for (int level = 0; level < levels; level++) {
        column->lod[level] = memcpy(to, from->lod[level].data, from->lod[level].size);
        to += from->lod[level].size;
    }
    column->values = from->values.size ? memcpy(to, from->values.data, from->values.size) : to;
    return true;
}

bool hr_tile_point_into(hr_tile *tile, const hr_tile_field *field, hr_block *page,
                        const hr_buf *spans)
{
    hr_span *own = add_memory(tile, spans->size);
    if (!own || !hr_buf_append(&tile->block->kept, &page, sizeof(hr_block *))) return false;
    atomic_fetch_add(&page->references, 1);
    memcpy(own, spans->data, spans->size);
    tile->ragged[field->place] = (hr_tile_column){.values = page->bytes.data, .spans = own};
    for (int64_t row = 0; row < tile->rows.count; row++)
        tile->bytes += own[row].end - own[row].begin;
    return true;
}

const hr_error *hr_tile_keep_reason(hr_tile *tile, const hr_error *why)
{
    if (!tile->problems)
        tile->problems = add_zeros(tile, (size_t)tile->rows.count * sizeof(hr_error *));
    hr_error *reason = tile->problems ? add_memory(tile, sizeof *reason) : NULL;
    if (reason) *reason = *why;
    return reason;
}

void hr_tile_spoil(hr_tile *tile, hr_row_range rows, const hr_error *reason)
{
    for (int64_t row = rows.first; row < rows.first + rows.count; row++)
        if (!tile->problems[row]) tile->problems[row] = reason;
}

static int64_t row_of_null(const hr_gathered *from, size_t unit, size_t number)
{
    int64_t at = HR_BUF_ITEMS(from->nulls, int64_t)[number] / (int64_t)unit;
    for (int level = from->column->field.lod_levels - 1; level >= 0; level--)
        at = hr_range_of(HR_BUF_ITEMS(from->lod[level], int64_t),
                         (int64_t)HR_BUF_COUNT(from->lod[level], int64_t) - 1, at);
    return at;
}

bool hr_tile_mark_nulls(hr_tile *tile, const hr_tile_field *field, const hr_gathered *from,
                        size_t unit)
{
    size_t count = HR_BUF_COUNT(from->nulls, int64_t);
    if (from->column->field.rank) {
        hr_error why;
        (void)hr_refuse_null(&from->column->field, "parquet", &why);
        const hr_error *reason = hr_tile_keep_reason(tile, &why);
        for (size_t i = 0; reason && i < count; i++)
            hr_tile_spoil(tile, (hr_row_range){row_of_null(from, unit, i), 1}, reason);
        return reason != NULL;
    }
    if (!tile->gaps) tile->gaps = add_zeros(tile, (size_t)tile->layout->count * sizeof(bool *));
    bool *gaps = tile->gaps ? add_zeros(tile, (size_t)tile->rows.count * sizeof *gaps) : NULL;
    if (!gaps) return false;
    tile->gaps[field - tile->layout->fields] = gaps;
    for (size_t i = 0; i < count; i++) gaps[row_of_null(from, unit, i)] = true;
    return true;
}

static uint32_t *highs_of(hr_tile *tile, const hr_tile_field *field)
{
    if (!tile->highs)
        tile->highs = add_zeros(tile, (size_t)tile->layout->count * sizeof(uint32_t *));
    if (!tile->highs) return NULL;
    uint32_t **highs = &tile->highs[field - tile->layout->fields];
    if (!*highs) *highs = add_zeros(tile, (size_t)tile->rows.count * sizeof **highs);
    return *highs;
}

bool hr_tile_narrow(hr_tile *tile, const hr_tile_field *field, uint8_t *values)
{
    for (int64_t row = 0; row < tile->rows.count; row++) {
        uint64_t value = hr_load_le64(values + 8 * row);
        hr_store_le32(values + 4 * row, (uint32_t)value);
        if (value <= UINT32_MAX) continue;
        uint32_t *highs = highs_of(tile, field);
        if (!highs) return false;
        highs[row] = (uint32_t)(value >> 32);
    }
    return true;
}

static uint64_t high_half(const hr_tile *tile, const hr_tile_field *field, int64_t row)
{
    const uint32_t *highs = tile->highs ? tile->highs[field - tile->layout->fields] : NULL;
    return highs ? (uint64_t)highs[row] << 32 : 0;
}

static hr_status read_gaps(const hr_tile *tile, const hr_source *source, int64_t row,
                           hr_sample *sample, int slot, hr_error *err)
{
    for (int i = 0; i < tile->layout->count; i++) {
        int field = tile->layout->fields[i].field;
        if (tile->gaps[i] && tile->gaps[i][row] && !hr_sample_set_missing(sample, slot + field))
            return hr_refuse_null(&source->fields[field], "parquet", err);
    }
    return HR_OK;
}

static bool view_ragged(const hr_tile_column *column, int levels, size_t unit, int64_t row,
                        hr_sample *sample, hr_value *value)
{
    int64_t first = row, end = row + 1;
    if (column->spans) {
        first = column->spans[row].begin;
        end = column->spans[row].end;
    } else if (!hr_view_levels(column->lod, levels, &first, &end, sample, value)) {
        return false;
    }
    value->data = column->values + (size_t)first * unit;
    value->size = (size_t)(end - first) * unit;
    value->shape[0] = end - first;
    return true;
}

hr_status hr_refuse_long_row(const hr_source *source, hr_error *err)
{
    return hr_fail(err, HR_EDATA, "the record is longer than max_record_bytes (%" PRId64 ")",
                   source->max_record_bytes);
}

hr_status hr_tile_read(const hr_tile *tile, const hr_source *source, int64_t row, hr_sample *sample,
                       int slot, hr_error *err)
{
    if (tile->problems && tile->problems[row]) return hr_error_copy(err, tile->problems[row]);
    const hr_tile_layout *layout = tile->layout;
    const uint8_t *fixed = tile->values + (size_t)row * layout->stride;
    const hr_tile_field *end = layout->fields + layout->count;
    size_t bytes = fixed_bytes(layout),
           wide_bytes = (size_t)layout->narrow_count * sizeof(uint64_t);
    uint64_t *widened = wide_bytes ? hr_sample_scratch(sample, wide_bytes) : NULL;
    if (wide_bytes && !widened) return hr_no_memory(err);
    for (const hr_tile_field *each = layout->fields; each < end; each++) {
        const hr_field *field = &source->fields[each->field];
        hr_value *value = &sample->values[slot + each->field];
        if (field->rank) memcpy(value->shape, field->shape, sizeof value->shape);
        if (widened && each->is_narrow) {
            *widened = hr_load_le32(fixed + each->place) | high_half(tile, each, row);
            value->data = widened++;
            value->size = sizeof *widened;
        } else if (!each->is_ragged) {
            value->data = fixed + each->place;
            value->size = each->unit;
        } else if (view_ragged(&tile->ragged[each->place], field->lod_levels, each->unit, row,
                               sample, value)) {
            bytes += value->size;
        } else {
            return hr_no_memory(err);
        }
    }
    if (bytes > (size_t)source->max_record_bytes) return hr_refuse_long_row(source, err);
    return tile->gaps ? read_gaps(tile, source, row, sample, slot, err) : HR_OK;
}
