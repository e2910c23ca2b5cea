#include "queues/batch/rows.h"

hr_column_type hr_column_type_of(const hr_field *field, const hr_padding *padding)
{
    hr_column_type type = {.field = *field, .kind = HR_COLUMN_LOOSE, .padded = padding != NULL};
    int ragged = field->lod_levels > 0;
    if (padding) type.padding = *padding;
    if (type.padding.padder) return type;
    if (hr_shape_bytes(field->dtype, field->shape + ragged, field->rank - ragged, &type.bytes))
        type.kind = ragged ? HR_COLUMN_RAGGED : HR_COLUMN_FIXED;
    return type;
}

void hr_column_type_fill(const hr_column_type *type, uint8_t *to, size_t size)
{
    size_t element_size = hr_item_size(type->field.dtype);
    if (!size) return;
    memcpy(to, type->padding.element, element_size);
    for (size_t done = element_size; done < size; done *= 2)
        memcpy(to + done, to, HR_MIN(done, size - done));
}

bool hr_rows_init(hr_rows *rows, const hr_layout *layout, const hr_allocator *allocator)
{
    *rows = (hr_rows){layout, hr_calloc((size_t)layout->count, sizeof *rows->columns), 0};
    if (!rows->columns) return false;
    for (int c = 0; c < layout->count; c++) {
        hr_column *column = &rows->columns[c];
        column->values.rows.allocator = allocator;
        for (int level = 0; level < layout->types[c].field.lod_levels; level++)
            if (!hr_buf_append(&column->lod[level], &(int64_t){0}, sizeof(int64_t))) return false;
    }
    return true;
}

static void stop_borrowing(hr_column *column)
{
    if (column->values.borrowed) column->values = (hr_sink){column->own, false};
}

void hr_rows_free(hr_rows *rows)
{
    for (int c = 0; rows->columns && c < rows->layout->count; c++) {
        hr_column *column = &rows->columns[c];
        stop_borrowing(column);
        hr_buf_free(&column->values.rows);
        hr_buf_free(&column->loose);
        for (int level = 0; level < HR_MAX_LOD; level++) hr_buf_free(&column->lod[level]);
    }
    hr_free(rows->columns);
    *rows = (hr_rows){0};
}

bool hr_rows_reserve(hr_rows *rows, int64_t count)
{
    for (int c = 0; c < rows->layout->count; c++) {
        const hr_column_type *type = &rows->layout->types[c];
        hr_buf *values = &rows->columns[c].values.rows;
        size_t bytes;
        if (type->kind != HR_COLUMN_FIXED) continue;
        if (__builtin_mul_overflow(type->bytes, count, &bytes)) return false;
        if ((values->capacity < bytes || !values->data) && !hr_buf_set_capacity(values, bytes))
            return false;
    }
    return true;
}

static size_t byte_offset(const hr_column *column, const hr_column_type *type, int64_t row)
{
    if (type->kind == HR_COLUMN_LOOSE)
        return row ? HR_BUF_ITEMS(column->loose, hr_loose_row)[row - 1].end : 0;
    return type->bytes * (size_t)hr_column_start(column, type->field.lod_levels, row);
}

void hr_rows_truncate(hr_rows *rows, int64_t count)
{
    for (int c = 0; c < rows->layout->count; c++) {
        const hr_column_type *type = &rows->layout->types[c];
        hr_column *column = &rows->columns[c];
        column->values.rows.size = byte_offset(column, type, count);
        if (type->kind == HR_COLUMN_LOOSE)
            column->loose.size = (size_t)count * sizeof(hr_loose_row);
        for (int level = 0; level < type->field.lod_levels; level++)
            column->lod[level].size =
                (size_t)(hr_column_start(column, level, count) + 1) * sizeof(int64_t);
    }
    rows->count = count;
}

void hr_rows_clear(hr_rows *rows)
{
    for (int c = 0; c < rows->layout->count; c++) stop_borrowing(&rows->columns[c]);
    hr_rows_truncate(rows, 0);
}

void hr_rows_borrow(hr_rows *rows, const hr_rows *lender, int64_t first, int64_t count)
{
    for (int c = 0; c < rows->layout->count; c++) {
        const hr_column_type *type = &rows->layout->types[c];
        hr_column *column = &rows->columns[c];
        if (type->kind != HR_COLUMN_FIXED) continue;
        uint8_t *room = lender->columns[c].values.rows.data + (size_t)first * type->bytes;
        column->own = column->values.rows;
        column->values = (hr_sink){{.data = room, .capacity = (size_t)count * type->bytes}, true};
    }
}

/* Adds `count` sequences, whose `count + 1` offsets start anywhere. */
static inline bool add_offsets(hr_buf *level, const int64_t *offsets, int64_t count)
{
    int64_t *added = hr_buf_extend(level, (size_t)count * sizeof *added);
    if (!added) return false;
    int64_t shift = added[-1] - offsets[0];
    for (int64_t i = 0; i < count; i++) added[i] = offsets[i + 1] + shift;
    return true;
}

bool hr_column_describe(hr_column *column, const hr_column_type *type, const hr_value *value)
{
    if (type->kind == HR_COLUMN_LOOSE) {
        hr_loose_row *row = hr_buf_extend(&column->loose, sizeof *row);
        if (!row) return false;
        memcpy(row->shape, value->shape, sizeof row->shape);
        row->end = column->values.rows.size;
    }
    int levels = type->field.lod_levels;
    if (!levels) return true;
    int64_t outermost[] = {0, levels > 1 ? (int64_t)value->inner[0].count - 1 : value->shape[0]};
    bool added = add_offsets(&column->lod[0], outermost, 1);
    for (int level = 1; level < levels && added; level++) {
        const hr_offsets *inner = &value->inner[level - 1];
        added = add_offsets(&column->lod[level], inner->items, (int64_t)inner->count - 1);
    }
    return added;
}

static bool append_column(hr_column *column, const hr_column_type *type, const hr_column *from,
                          int64_t first, int64_t end)
{
    size_t start = byte_offset(from, type, first), size = byte_offset(from, type, end) - start;
    size_t before = column->values.rows.size;
    uint8_t *room = hr_buf_extend(&column->values.rows, size);
    if (!room) return false;
    if (size && room != from->values.rows.data + start)
        memmove(room, from->values.rows.data + start, size);
    for (int64_t row = first; type->kind == HR_COLUMN_LOOSE && row < end; row++) {
        hr_loose_row moved = HR_BUF_ITEMS(from->loose, hr_loose_row)[row];
        moved.end = moved.end - start + before;
        if (!hr_buf_append(&column->loose, &moved, sizeof moved)) return false;
    }
    for (int level = 0; level < type->field.lod_levels; level++) {
        const int64_t *offsets = HR_BUF_ITEMS(from->lod[level], int64_t);
        if (!add_offsets(&column->lod[level], offsets + first, end - first)) return false;
        first = offsets[first];
        end = offsets[end];
    }
    return true;
}

bool hr_rows_append(hr_rows *rows, const hr_rows *from, int64_t first, int64_t count,
                    hr_columns which)
{
    for (int c = 0; c < rows->layout->count; c++) {
        const hr_column_type *type = &rows->layout->types[c];
        hr_columns kind = type->kind == HR_COLUMN_FIXED ? HR_FIXED_COLUMNS : HR_VARYING_COLUMNS;
        if (which & kind &&
            !append_column(&rows->columns[c], type, &from->columns[c], first, first + count))
            return false;
    }
    return true;
}

void hr_rows_swap_varying(hr_rows *rows, hr_rows *other)
{
    for (int c = 0; c < rows->layout->count; c++) {
        if (rows->layout->types[c].kind == HR_COLUMN_FIXED) continue;
        hr_column column = rows->columns[c];
        rows->columns[c] = other->columns[c];
        other->columns[c] = column;
    }
}

static const hr_buf *own_values(const hr_column *column)
{
    return column->values.borrowed ? &column->own : &column->values.rows;
}

size_t hr_rows_capacity(const hr_rows *rows)
{
    size_t bytes = 0;
    for (int c = 0; c < rows->layout->count; c++) {
        const hr_column *column = &rows->columns[c];
        bytes += sizeof *column + own_values(column)->capacity + column->loose.capacity;
        for (int level = 0; level < rows->layout->types[c].field.lod_levels; level++)
            bytes += column->lod[level].capacity;
    }
    return bytes;
}

size_t hr_rows_size(const hr_rows *rows)
{
    size_t bytes = 0;
    for (int c = 0; c < rows->layout->count; c++) {
        const hr_column *column = &rows->columns[c];
        bytes += own_values(column)->size + column->loose.size;
        for (int level = 0; level < rows->layout->types[c].field.lod_levels; level++)
            bytes += column->lod[level].size;
    }
    return bytes;
}

bool hr_layout_varies(const hr_layout *layout)
{
    for (int c = 0; c < layout->count; c++)
        if (layout->types[c].kind != HR_COLUMN_FIXED) return true;
    return false;
}
