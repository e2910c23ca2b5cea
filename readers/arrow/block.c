#include "readers/arrow/block.h"

#include "core/base/search.h"
#include "core/step/missing.h"
#include "core/step/row_view.h"

typedef struct block_column {
    int field;
    const uint8_t *values; /* NULL if the column is here only for its nulls */
    size_t unit;           /* the bytes of a fixed row, or of one item of a ragged one */
    const int64_t *lod[HR_MAX_LOD];
    const int64_t *nulls;
    size_t null_count;
} block_column;

/* A block's bytes start with this, and what its columns point to follows. */
typedef struct block_header {
    size_t count;
    block_column columns[];
} block_header;

static size_t rounded(size_t size)
{
    return (size + 7) / 8 * 8;
}

static const void *keep(const hr_buf *from, uint8_t **to)
{
    const void *kept = from->size ? memcpy(*to, from->data, from->size) : *to;
    *to += rounded(from->size);
    return kept;
}

/* A null that no fill stands for makes its row bad, even in a column that no step reads. */
static bool is_stored(const hr_gathered *column)
{
    return !column->unneeded || column->nulls.size;
}

static size_t stored_bytes(const hr_gathered *column)
{
    size_t size = sizeof(block_column) + rounded(column->values.size) + column->nulls.size;
    for (int level = 0; level < HR_MAX_LOD; level++) size += column->lod[level].size;
    return size;
}

static block_column store_column(const hr_gathered *from, int number, uint8_t **to)
{
    const hr_field *field = &from->column->field;
    block_column column = {.field = number, .unit = hr_field_unit(field)};
    if (!from->unneeded) column.values = keep(&from->values, to);
    for (int level = 0; level < field->lod_levels; level++)
        column.lod[level] = keep(&from->lod[level], to);
    column.nulls = keep(&from->nulls, to);
    column.null_count = HR_BUF_COUNT(from->nulls, int64_t);
    return column;
}

static bool store_columns(const hr_gathered *columns, int count, hr_block *block)
{
    size_t size = sizeof(block_header), stored = 0;
    for (int c = 0; c < count; c++) {
        if (!is_stored(&columns[c])) continue;
        size += stored_bytes(&columns[c]);
        stored++;
    }
    block_header *header = (void *)hr_block_room(block, size);
    if (!header) return false;
    block->bytes.size = size;
    header->count = 0;
    uint8_t *to = (uint8_t *)(header->columns + stored);
    for (int c = 0; c < count; c++)
        if (is_stored(&columns[c]))
            header->columns[header->count++] = store_column(&columns[c], c, &to);
    return true;
}

/* A row's values, and the offsets within it. */
static size_t ragged_bytes(const hr_buf *lod, int levels, size_t unit, int64_t row)
{
    int64_t first = row, end = row + 1, pieces = 0;
    for (int level = 0; level < levels; level++) {
        const int64_t *offsets = HR_BUF_ITEMS(lod[level], int64_t);
        if (level) pieces += end - first;
        first = offsets[first];
        end = offsets[end];
    }
    return (size_t)(end - first) * unit + (size_t)pieces * sizeof(int64_t);
}

/* Frozen: shuffle windows end by the records' sizes, so those count every column, needed or not. */
static bool add_records(const hr_gathered *columns, int count, int64_t first, int64_t rows,
                        hr_block *block)
{
    size_t fixed = 0;
    for (int c = 0; c < count; c++)
        if (!columns[c].column->field.lod_levels) fixed += hr_field_unit(&columns[c].column->field);
    for (int64_t row = 0; row < rows; row++)
        if (!hr_block_add(block, block->bytes.data, fixed, first + row)) return false;
    hr_record *records = HR_BUF_ITEMS(block->records, hr_record);
    for (int c = 0; c < count; c++) {
        int levels = columns[c].column->field.lod_levels;
        if (!levels) continue;
        size_t unit = hr_field_unit(&columns[c].column->field);
        for (int64_t row = 0; row < rows; row++) {
            size_t bytes = records[row].size + ragged_bytes(columns[c].lod, levels, unit, row);
            records[row].size = (uint32_t)HR_MIN(bytes, UINT32_MAX);
        }
    }
    return true;
}

hr_status hr_arrow_block_store(const hr_gathered *columns, int count, int64_t first, int64_t rows,
                               hr_block *block, hr_error *err)
{
    bool stored =
        store_columns(columns, count, block) && add_records(columns, count, first, rows, block);
    return stored ? HR_OK : hr_no_memory(err);
}

static bool has_null(const block_column *column, int64_t first, int64_t end)
{
    if (column->nulls[0] >= end) return false;
    int64_t last = hr_range_of(column->nulls, (int64_t)column->null_count, end - 1);
    return column->nulls[last] >= first;
}

hr_status hr_arrow_block_read(hr_source *source, const hr_record *record, hr_sample *sample,
                              int slot, hr_error *err)
{
    const block_header *header = (const void *)record->data;
    const block_column *last = header->columns + header->count;
    for (const block_column *column = header->columns; column < last; column++) {
        const hr_field *field = &source->fields[column->field];
        hr_value *value = &sample->values[slot + column->field];
        int64_t first = record->row, end = first + 1, unit = (int64_t)column->unit;
        if (!hr_view_levels(column->lod, field->lod_levels, &first, &end, sample, value))
            return hr_no_memory(err);
        if (column->null_count && has_null(column, first * unit, end * unit)) {
            if (!field->rank && hr_sample_set_missing(sample, slot + column->field)) continue;
            return hr_refuse_null(field, "arrow", err);
        }
        if (!column->values) continue;
        value->data = column->values + first * unit;
        value->size = (size_t)((end - first) * unit);
        if (field->rank) memcpy(value->shape, field->shape, sizeof value->shape);
        if (field->lod_levels) value->shape[0] = end - first;
    }
    return HR_OK;
}
