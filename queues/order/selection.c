#include "queues/order/selection.h"

/* Frozen: where a shuffle window ends, and so its order, depends on what a record weighs beyond its
 * bytes. It stands for the reference to the record, whatever the size of that struct. */
#define RECORD_WEIGHT 32

bool hr_selection_wants_part(const hr_selection *selection, int64_t part)
{
    const hr_index_list *list = &selection->indices;
    if (!list->items) return true;
    const int64_t *first = selection->source->first_index + part;
    return hr_index_list_below(list, first[0]) < hr_index_list_below(list, first[1]);
}

static size_t keep_split(const hr_split *split, hr_record *records, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (hr_split_has(split, hr_record_index(&records[i]))) records[kept++] = records[i];
    return kept;
}

/* The records' indexes follow one another. */
static size_t keep_listed(const hr_index_list *list, hr_record *records, size_t count)
{
    int64_t first = hr_record_index(records);
    int64_t end = hr_index_list_below(list, first + (int64_t)count);
    size_t kept = 0;
    for (int64_t at = hr_index_list_below(list, first); at < end; at++)
        records[kept++] = records[list->items[at] - first];
    return kept;
}

int64_t hr_selection_weigh_and_sift(const hr_selection *selection, hr_block *block)
{
    hr_record *records = HR_BUF_ITEMS(block->records, hr_record);
    size_t count = hr_block_count(block);
    int64_t weight = (int64_t)(count * RECORD_WEIGHT);
    if (block->is_flat && count)
        weight += (int64_t)count * records[0].size;
    else
        for (size_t i = 0; i < count; i++) weight += records[i].data ? records[i].size : 0;
    if (!count || !hr_takes_subset(selection)) return weight;
    count = selection->split.given ? keep_split(&selection->split, records, count)
                                   : keep_listed(&selection->indices, records, count);
    block->records.size = count * sizeof *records;
    return weight;
}
