#include "cli/stats/frequent.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#define FIRST_CAPACITY 8

static bool has_text(const cli_counter *counter, const uint8_t *text, size_t size)
{
    return strncmp(counter->text, (const char *)text, size) == 0 && !counter->text[size];
}

static size_t first_place(const cli_frequent *table, uint64_t key)
{
    /* Floats differ in their high bits, and integers in their low ones. */
    uint64_t mixed = (key ^ key >> 32) * 0x9E3779B97F4A7C15;
    return mixed >> (__builtin_clzll(table->capacity) + 1);
}

/* The value's counter, or else the free place where it belongs. */
static cli_counter *find(const cli_frequent *table, uint64_t key, const uint8_t *text, size_t size)
{
    for (size_t at = first_place(table, key);; at++) {
        cli_counter *counter = &table->counters[at & (table->capacity - 1)];
        if (!counter->count || (counter->key == key && (!text || has_text(counter, text, size))))
            return counter;
    }
}

/* Moves the counters to a new table, each less `loss`. */
static void rebuild(cli_frequent *table, size_t capacity, int64_t loss)
{
    cli_frequent old = *table;
    table->counters = cli_need(calloc(capacity, sizeof *table->counters));
    table->capacity = capacity;
    table->used = 0;
    for (size_t i = 0; i < old.capacity; i++) {
        cli_counter moved = old.counters[i];
        moved.count -= loss;
        if (moved.count <= 0) {
            free(moved.text);
            continue;
        }
        *find(table, moved.key, (uint8_t *)moved.text, moved.text ? strlen(moved.text) : 0) = moved;
        table->used++;
    }
    free(old.counters);
}

static void add(cli_frequent *table, uint64_t key, const uint8_t *text, size_t size)
{
    if (2 * table->used >= table->capacity && table->used < table->most)
        rebuild(table, CLI_MAX(2 * table->capacity, FIRST_CAPACITY), 0);
    cli_counter *counter = find(table, key, text, size);
    if (counter->count) {
        counter->count++;
    } else if (table->used < table->most) {
        *counter = (cli_counter){key, 1, text ? cli_need(strndup((const char *)text, size)) : NULL};
        table->used++;
    } else {
        /* The new value loses its one too. Each rebuilding is paid for by `most` additions. */
        rebuild(table, table->capacity, 1);
        table->error++;
    }
}

void cli_frequent_add_number(cli_frequent *table, uint64_t key)
{
    add(table, key, NULL, 0);
}

void cli_frequent_add_text(cli_frequent *table, const uint8_t *text, size_t size)
{
    add(table, XXH3_64bits(text, size), text, size);
}

static int by_count(const void *a, const void *b)
{
    const cli_counter *left = a, *right = b;
    if (left->count != right->count) return left->count > right->count ? -1 : 1;
    if (left->text && right->text) return strcmp(left->text, right->text);
    return (left->key > right->key) - (left->key < right->key);
}

void cli_frequent_sort(cli_frequent *table)
{
    if (table->used) qsort(table->counters, table->capacity, sizeof *table->counters, by_count);
}

void cli_frequent_free(cli_frequent *table)
{
    for (size_t i = 0; i < table->capacity; i++) free(table->counters[i].text);
    free(table->counters);
}
