#include "queues/order/subset.h"

#include "core/base/alloc.h"
#include "core/base/search.h"
#include "core/random/rng.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

hr_status hr_index_list_room(size_t count, hr_arena *arena, int64_t **items, hr_error *err)
{
    if (count > HR_MOST_INDICES)
        return hr_fail(err, HR_EINVAL, "there are %zu, and the limit is %d", count,
                       HR_MOST_INDICES);
    *items = hr_arena_alloc(arena, count * sizeof **items);
    return *items ? HR_OK : hr_no_memory(err);
}

/* A hash table holds, for each record, one more than the place of its latest item. Its size follows
 * the list and not the source, which may be far larger. */
static bool count_rounds(hr_index_list *list, hr_arena *arena)
{
    uint64_t size = 1;
    while (size < 2 * (uint64_t)list->count) size *= 2;
    bool is_direct = (uint64_t)list->largest < size;
    uint32_t *table = hr_calloc(size, sizeof *table), *rounds = NULL;
    if (!table) return false;
    int64_t at = 0;
    for (; at < list->count; at++) {
        int64_t index = list->items[at];
        uint64_t slot = is_direct ? (uint64_t)index : hr_mix((uint64_t)index) & (size - 1);
        while (table[slot] && list->items[table[slot] - 1] != index) slot = (slot + 1) & (size - 1);
        if (table[slot]) {
            if (!rounds) rounds = hr_arena_calloc(arena, (size_t)list->count, sizeof *rounds);
            if (!rounds) break;
            rounds[at] = rounds[table[slot] - 1] + 1;
        }
        table[slot] = (uint32_t)at + 1;
    }
    hr_free(table);
    list->rounds = rounds;
    return at == list->count;
}

hr_status hr_index_list_make(int64_t *items, size_t count, hr_arena *arena, hr_index_list *list,
                             hr_error *err)
{
    /* Frozen: states hold this hash. */
    *list = (hr_index_list){.items = items,
                            .count = (int64_t)count,
                            .largest = -1,
                            .ascends = true,
                            .hash = XXH3_64bits(items, count * sizeof *items) | 1};
    for (size_t i = 0; i < count; i++) {
        if (items[i] < 0)
            return hr_fail(err, HR_EINVAL, "item %zu is %" PRId64 ", but records count from 0", i,
                           items[i]);
        if (items[i] <= list->largest) list->ascends = false;
        list->largest = HR_MAX(list->largest, items[i]);
    }
    return list->ascends || count_rounds(list, arena) ? HR_OK : hr_no_memory(err);
}

hr_status hr_index_list_check(const hr_index_list *list, int64_t records, hr_error *err)
{
    if (list->largest < records) return HR_OK;
    int64_t at = 0;
    while (list->items[at] < records) at++;
    return hr_fail(err, HR_EINVAL,
                   "item %" PRId64 " is %" PRId64 ", but the source has %" PRId64
                   " records, which count from 0",
                   at, list->items[at], records);
}

static int by_value(const void *first, const void *second)
{
    int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
    return (a > b) - (a < b);
}

void hr_index_list_begin_sifting(hr_index_list *list)
{
    if (!list->ascends) qsort(list->items, (size_t)list->count, sizeof *list->items, by_value);
    list->ascends = list->sifts = true;
}

int64_t hr_index_list_below(const hr_index_list *list, int64_t index)
{
    if (!list->count || list->items[0] >= index) return 0;
    return hr_range_of(list->items, list->count, index - 1) + 1;
}
