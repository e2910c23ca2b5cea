#include "core/base/string_table.h"

#include <stdlib.h>
#include <xxhash.h>

#define FIRST_CAPACITY 8
#define HASH_BITS 0xFFFFFFFF00000000u

static size_t slot_count(const hr_string_table *table)
{
    return 2 * table->capacity;
}

/* The slot that holds the string, or else the free one where it belongs. */
static inline uint64_t *slot_for(const hr_string_table *table, hr_bytes string, uint64_t hash)
{
    for (size_t i = hash;; i++) {
        uint64_t *slot = &table->slots[i & (slot_count(table) - 1)];
        if (!*slot) return slot;
        bool same_hash = ((*slot ^ hash) & HASH_BITS) == 0;
        if (same_hash && hr_bytes_equal(table->strings[(uint32_t)*slot - 1], string)) return slot;
    }
}

int64_t hr_string_table_find(const hr_string_table *table, hr_bytes string)
{
    if (!table->count) return -1;
    uint64_t slot = *slot_for(table, string, XXH3_64bits(string.data, string.size));
    return (int64_t)(uint32_t)slot - 1;
}

static void insert(hr_string_table *table, size_t number)
{
    hr_bytes string = table->strings[number];
    uint64_t hash = XXH3_64bits(string.data, string.size);
    uint64_t *slot = slot_for(table, string, hash);
    if (!*slot) *slot = (hash & HASH_BITS) | (number + 1);
}

static void insert_all(hr_string_table *table)
{
    memset(table->slots, 0, slot_count(table) * sizeof *table->slots);
    for (size_t i = 0; i < table->count; i++) insert(table, i);
}

static bool grow(hr_string_table *table, hr_arena *arena)
{
    size_t capacity = HR_MAX(2 * table->capacity, FIRST_CAPACITY);
    if (capacity >= UINT32_MAX) return false;
    hr_bytes *strings = hr_arena_alloc(arena, capacity * sizeof *strings);
    uint64_t *slots = hr_arena_alloc(arena, 2 * capacity * sizeof *slots);
    if (!strings || !slots) return false;
    if (table->count) memcpy(strings, table->strings, table->count * sizeof *strings);
    *table = (hr_string_table){strings, table->count, capacity, slots};
    insert_all(table);
    return true;
}

bool hr_string_table_append(hr_string_table *table, hr_arena *arena, hr_bytes string)
{
    if (table->count == table->capacity && !grow(table, arena)) return false;
    const char *copy = hr_arena_strndup(arena, (const char *)string.data, string.size);
    if (!copy) return false;
    table->strings[table->count] = (hr_bytes){(const uint8_t *)copy, string.size};
    insert(table, table->count++);
    return true;
}

int64_t hr_string_table_intern(hr_string_table *table, hr_arena *arena, hr_bytes string)
{
    int64_t number = hr_string_table_find(table, string);
    if (number >= 0) return number;
    return hr_string_table_append(table, arena, string) ? (int64_t)table->count - 1 : -1;
}

static int compare(const void *left, const void *right)
{
    const hr_bytes *a = left, *b = right;
    int order = memcmp(a->data, b->data, HR_MIN(a->size, b->size));
    return order ? order : (a->size > b->size) - (a->size < b->size);
}

void hr_string_table_sort(hr_string_table *table)
{
    if (!table->count) return;
    qsort(table->strings, table->count, sizeof *table->strings, compare);
    insert_all(table);
}
