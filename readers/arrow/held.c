#include "readers/arrow/held.h"

#include "core/base/search.h"
#include "readers/arrow/block.h"
#include "readers/arrow/scratch.h"

typedef struct held_array {
    struct ArrowArray array;
    const hr_gathered *columns;
    hr_part_row first;
} held_array;

hr_status hr_held_table_add(hr_held_table *table, hr_arrays *arrays, int64_t part,
                            const hr_gathered *columns, hr_error *err)
{
    for (int64_t start = table->rows;;) {
        held_array *held = hr_buf_room(&table->arrays, sizeof *held);
        int64_t *first = hr_buf_room(&table->starts, sizeof *first);
        if (!held || !first) return hr_no_memory(err);
        *held = (held_array){.columns = columns, .first = {part, table->rows - start}};
        *first = table->rows;
        hr_status rc = hr_arrays_take(arrays, &held->array, err);
        if (rc) return rc == HR_END ? HR_OK : rc;
        table->arrays.size += sizeof *held;
        table->starts.size += sizeof *first;
        table->rows += held->array.length;
    }
}

static const held_array *find(const hr_held_table *table, int64_t index, int64_t *row)
{
    const int64_t *starts = HR_BUF_ITEMS(table->starts, int64_t);
    int64_t number = hr_range_of(starts, (int64_t)HR_BUF_COUNT(table->starts, int64_t), index);
    *row = index - starts[number];
    return HR_BUF_ITEMS(table->arrays, held_array) + number;
}

hr_part_row hr_held_table_place(const hr_held_table *table, int64_t index)
{
    int64_t row;
    hr_part_row first = find(table, index, &row)->first;
    return (hr_part_row){first.part, first.row + row};
}

/* The row becomes a block of its own, so it is good or bad exactly as it is in a stream. */
hr_status hr_held_table_read(const hr_held_table *table, hr_source *source, const bool *needed,
                             int64_t index, hr_sample *sample, int slot, hr_error *err)
{
    int64_t row;
    const held_array *held = find(table, index, &row);
    hr_scratch_allocator scratch = hr_scratch_allocator_of(&sample->scratch);
    hr_gathered *columns = hr_sample_scratch(sample, (size_t)source->field_count * sizeof *columns);
    if (!columns) return hr_no_memory(err);
    for (int c = 0; c < source->field_count; c++) {
        if (!hr_gathered_start(&columns[c], held->columns[c].column, &scratch.allocator))
            return hr_no_memory(err);
        columns[c].fill = held->columns[c].fill;
        columns[c].has_fill = held->columns[c].has_fill;
        columns[c].unneeded = (needed && !needed[c]) || !hr_sample_wants(sample, slot + c);
        hr_status rc = hr_gather(&columns[c], &held->array, row, 1, err);
        if (rc) return rc;
    }
    hr_block block = {.bytes.allocator = &scratch.allocator,
                      .records.allocator = &scratch.allocator};
    hr_status rc = hr_arrow_block_store(columns, source->field_count, 0, 1, &block, err);
    if (rc) return rc;
    const hr_record *record = HR_BUF_ITEMS(block.records, hr_record);
    if (record->size > source->max_record_bytes) return hr_source_explain(source, record, err);
    return hr_arrow_block_read(source, record, sample, slot, err);
}

void hr_held_table_free(hr_held_table *table)
{
    held_array *items = HR_BUF_ITEMS(table->arrays, held_array);
    for (size_t i = 0; i < HR_BUF_COUNT(table->arrays, held_array); i++)
        items[i].array.release(&items[i].array);
    hr_buf_free(&table->arrays);
    hr_buf_free(&table->starts);
}
