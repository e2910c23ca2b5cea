/* A hash table of strings, numbered in the order in which they were added. Zeroed is empty. All of
 * its memory is in the one arena that every call which adds a string is given. */
#pragma once

#include "core/base/arena.h"
#include "core/base/span.h"

typedef struct hr_string_table {
    hr_bytes *strings; /* by number; each is followed by a NUL */
    size_t count, capacity;
    /* Twice `capacity` of them. Each is 0, or the high half of a hash above a number plus one. */
    uint64_t *slots;
} hr_string_table;

/* The number of a string, or -1. */
int64_t hr_string_table_find(const hr_string_table *table, hr_bytes string);
/* Gives a copy of the string the next number, even if it has one: the first is then found. False
 * when out of memory. */
bool hr_string_table_append(hr_string_table *table, hr_arena *arena, hr_bytes string);
/* The number of a string, which is added if it is new. -1 when out of memory. */
int64_t hr_string_table_intern(hr_string_table *table, hr_arena *arena, hr_bytes string);
/* Numbers the strings again, in bytewise order. */
void hr_string_table_sort(hr_string_table *table);

static inline const char *hr_string_table_text(const hr_string_table *table, size_t number)
{
    return (const char *)table->strings[number].data;
}
