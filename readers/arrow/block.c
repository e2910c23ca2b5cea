#include "readers/arrow/block.h"

#include "core/base/search.h"

/* A slab starts with one of these for each field. */
typedef struct slab_column {
    const uint8_t *values;
    size_t step; /* the bytes of a fixed row, or of one step along a ragged one */
    const int64_t *lod[HR_MAX_LOD];
    const int64_t *nulls;
    size_t null_count;
} slab_column;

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

static slab_column keep_column(const hr_gathered *from, uint8_t **to)
{
    const hr_field *field = &from->column->field;
    int ragged = field->lod_levels > 0;
    slab_column column = {.values = keep(&from->values, to)};
    (void)hr_shape_bytes(field->dtype, field->shape + ragged, field->rank - ragged, &column.step);
    for (int level = 0; level < field->lod_levels; level++)
        column.lod[level] = keep(&from->lod[level], to);
    column.nulls = keep(&from->nulls, to);
    column.null_count = HR_BUF_COUNT(from->nulls, int64_t);
    return column;
}

/* A row's values, and the offsets within it. */
static size_t ragged_bytes(const slab_column *column, int levels, int64_t row)
{
    int64_t first = row, end = row + 1, pieces = 0;
    for (int level = 0; level < levels; level++) {
        if (level) pieces += end - first;
        first = column->lod[level][first];
        end = column->lod[level][end];
    }
    return (size_t)(end - first) * column->step + (size_t)pieces * sizeof(int64_t);
}

hr_status hr_slab_store(const hr_gathered *columns, int count, int64_t first, int64_t rows,
                        hr_block *block, hr_error *err)
{
    size_t size = (size_t)count * sizeof(slab_column), fixed = 0;
    for (int c = 0; c < count; c++) {
        size += rounded(columns[c].values.size) + columns[c].nulls.size;
        for (int level = 0; level < HR_MAX_LOD; level++) size += columns[c].lod[level].size;
    }
    slab_column *slab = (void *)hr_block_room(block, size);
    if (!slab) return hr_no_memory(err);
    uint8_t *to = (uint8_t *)(slab + count);
    for (int c = 0; c < count; c++) {
        slab[c] = keep_column(&columns[c], &to);
        if (!columns[c].column->field.lod_levels) fixed += slab[c].step;
    }
    block->bytes.size = size;
    for (int64_t row = 0; row < rows; row++)
        if (!hr_block_add(block, block->bytes.data, fixed, first + row)) return hr_no_memory(err);
    for (int c = 0; c < count; c++) {
        int levels = columns[c].column->field.lod_levels;
        hr_record *record = HR_BUF_ITEMS(block->records, hr_record);
        for (int64_t row = 0; levels && row < rows; row++, record++) {
            size_t bytes = record->size + ragged_bytes(&slab[c], levels, row);
            record->size = (uint32_t)HR_MIN(bytes, UINT32_MAX);
        }
    }
    return HR_OK;
}

static bool has_null(const slab_column *column, int64_t first, int64_t end)
{
    if (column->nulls[0] >= end) return false;
    int64_t last = hr_range_of(column->nulls, (int64_t)column->null_count, end - 1);
    return column->nulls[last] >= first;
}

/* The offsets of `count` sequences, from 0. */
static bool view_level(hr_sample *sample, const int64_t *offsets, int64_t count, hr_offsets *level)
{
    int64_t *own = hr_sample_scratch(sample, (size_t)(count + 1) * sizeof *own);
    for (int64_t i = 0; own && i <= count; i++) own[i] = offsets[i] - offsets[0];
    *level = (hr_offsets){own, (size_t)count + 1};
    return own != NULL;
}

hr_status hr_slab_read(hr_source *source, const hr_record *record, hr_sample *sample, int slot,
                       hr_error *err)
{
    const slab_column *column = (const void *)record->data;
    for (int c = 0; c < source->field_count; c++, column++) {
        const hr_field *field = &source->fields[c];
        hr_value *value = &sample->values[slot + c];
        int64_t first = record->row, end = first + 1, step = (int64_t)column->step;
        for (int level = 0; level < field->lod_levels; level++) {
            const int64_t *offsets = column->lod[level];
            if (level &&
                !view_level(sample, offsets + first, end - first, value->inner + level - 1))
                return hr_no_memory(err);
            first = offsets[first];
            end = offsets[end];
        }
        if (column->null_count && has_null(column, first * step, end * step))
            return hr_fail(err, HR_EDATA,
                           "column '%s' has a null, which %s cannot hold; give a value of that "
                           "type for it, as in format=\"arrow(fill=0)\"",
                           field->name, hr_dtype_name(field->dtype));
        value->data = column->values + first * step;
        value->size = (size_t)((end - first) * step);
        if (field->rank) memcpy(value->shape, field->shape, sizeof value->shape);
        if (field->lod_levels) value->shape[0] = end - first;
    }
    return HR_OK;
}
