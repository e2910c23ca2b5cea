#include "queues/batch/packed_rows.h"

#include "core/options/options.h"

/* After the packed columns. `_valid` is the last, if the batch has it. */
enum { SEGMENTS, POSITIONS, SEQUENCES };

/* A ragged column gets rows of one length. Any other becomes ragged, with an item per segment. */
static hr_column_type packed_type(hr_field field, int64_t length, const hr_padding *padding)
{
    if (!field.lod_levels) {
        memmove(field.shape + 1, field.shape, (size_t)field.rank * sizeof *field.shape);
        field.rank++;
    }
    field.shape[0] = field.lod_levels ? length : HR_VARIES;
    field.lod_levels = !field.lod_levels;
    hr_column_type type = hr_column_type_of(&field, NULL);
    type.padding = *padding;
    return type;
}

hr_layout hr_packed_layout(const hr_batching *batching, const hr_layout *runs,
                           hr_column_type *types)
{
    int64_t length = batching->pack_length;
    int count = 0;
    for (; count < batching->packed_count; count++) {
        const hr_packed_column *column = &batching->packed[count];
        types[count] = packed_type(runs->types[column->from].field, length, &column->padding);
    }
    types[count++] = hr_column_type_of(&(hr_field){"_segments", HR_INT32, 1, {length}, 0}, NULL);
    types[count++] = hr_column_type_of(&(hr_field){"_positions", HR_INT32, 1, {length}, 0}, NULL);
    if (batching->pack) {
        types[count] =
            hr_column_type_of(&(hr_field){"_cu_seqlens", HR_INT32, 1, {HR_VARIES}, 1}, NULL);
        types[count++].summed = true;
    }
    if (batching->valid_column >= 0)
        types[count++] = hr_column_type_of(&(hr_field){"_valid", HR_BOOL, 0, {0}, 0}, NULL);
    return (hr_layout){types, count};
}

bool hr_packing_adds(const hr_batching *batching, const char *name)
{
    const char *names =
        batching->pack ? "_segments|_positions|_cu_seqlens" : "_segments|_positions";
    return batching->pack_length && hr_choice_index(names, name) >= 0;
}

static hr_column *own_column(const hr_row_writer *writer, int which)
{
    return &writer->rows->columns[writer->batching->packed_count + which];
}

static void number_elements(int32_t *restrict segments, int32_t *restrict positions, int32_t count,
                            int32_t segment)
{
    for (int32_t i = 0; i < count; i++) {
        segments[i] = segment;
        positions[i] = i;
    }
}

/* Padding is segment 0. With `pack` it counts as one more sequence, so that `_positions` and
 * `_cu_seqlens` say the same, and the latter covers the whole batch. */
static bool add_sequence(hr_row_writer *writer, int32_t count, int32_t segment)
{
    size_t bytes = (size_t)count * sizeof(int32_t);
    int32_t *segments = hr_buf_extend(&own_column(writer, SEGMENTS)->values.rows, bytes);
    int32_t *positions = hr_buf_extend(&own_column(writer, POSITIONS)->values.rows, bytes);
    if (!segments || !positions) return false;
    number_elements(segments, positions, count, segment);
    if (writer->batching->pack)
        return hr_buf_append(&own_column(writer, SEQUENCES)->values.rows, &count, sizeof count);
    if (!segment) memset(positions, 0, bytes);
    return true;
}

bool hr_row_writer_add(hr_row_writer *writer, const hr_rows *run, int64_t row, int64_t start,
                       int64_t count)
{
    const hr_batching *batching = writer->batching;
    for (int c = 0; c < batching->packed_count; c++) {
        const hr_packed_column *packed = &batching->packed[c];
        const hr_column *from = &run->columns[packed->from];
        const hr_column_type *type = &run->layout->types[packed->from];
        bool is_ragged = type->kind == HR_COLUMN_RAGGED;
        size_t first = (size_t)(is_ragged ? hr_column_start(from, 1, row) + start : row);
        size_t size = type->bytes * (size_t)(is_ragged ? count : 1);
        uint8_t *to = hr_buf_extend(&writer->rows->columns[c].values.rows, size);
        if (!to) return false;
        if (size) memcpy(to, from->values.rows.data + first * type->bytes, size);
        if (packed->pads_starts)
            hr_column_type_fill(&writer->rows->layout->types[c], to, type->bytes);
    }
    writer->used += count;
    writer->documents++;
    writer->segment++;
    return add_sequence(writer, (int32_t)count, writer->segment);
}

static bool end_packed_column(hr_row_writer *writer, int c)
{
    hr_column *column = &writer->rows->columns[c];
    const hr_column_type *type = &writer->rows->layout->types[c];
    if (type->kind == HR_COLUMN_RAGGED)
        return hr_buf_append(column->lod, &writer->documents, sizeof writer->documents);
    size_t gap = (size_t)(writer->ended + 1) * type->bytes - column->values.rows.size;
    uint8_t *to = hr_buf_extend(&column->values.rows, gap);
    if (to) hr_column_type_fill(type, to, gap);
    return to != NULL;
}

bool hr_row_writer_end_row(hr_row_writer *writer)
{
    const hr_batching *batching = writer->batching;
    int64_t gap = batching->pack_length - writer->used;
    bool made = !gap || add_sequence(writer, (int32_t)gap, 0);
    for (int c = 0; made && c < batching->packed_count; c++) made = end_packed_column(writer, c);
    if (made && batching->pack) {
        hr_column *lengths = own_column(writer, SEQUENCES);
        int64_t end = (int64_t)HR_BUF_COUNT(lengths->values.rows, int32_t);
        made = hr_buf_append(lengths->lod, &end, sizeof end);
    }
    if (made && batching->valid_column >= 0) {
        hr_column *valid = &writer->rows->columns[writer->rows->layout->count - 1];
        made = hr_buf_append(&valid->values.rows, &(uint8_t){writer->used > 0}, 1);
    }
    writer->ended++;
    writer->used = writer->segment = 0;
    return made;
}

bool hr_row_writer_finish(hr_row_writer *writer)
{
    while (writer->ended < writer->rows->count)
        if (!hr_row_writer_end_row(writer)) return false;
    return true;
}
