/* A hash table from names to pointers, in an arena. Zeroed is empty. */
#pragma once

#include "core/base/arena.h"

typedef struct hr_name_entry {
    const char *name; /* NULL where unused */
    void *value;
} hr_name_entry;

typedef struct hr_name_map {
    hr_name_entry *entries;
    size_t capacity;
    size_t count;
} hr_name_map;

/* NULL if absent. */
void *hr_name_get(const hr_name_map *map, const char *name);
/* `name` is not copied. False when out of memory. */
bool hr_name_put(hr_name_map *map, hr_arena *arena, const char *name, const void *value);

/* The length of a list that ends with NULL, or is NULL. */
static inline size_t hr_names_count(const char *const *names)
{
    size_t count = 0;
    while (names && names[count]) count++;
    return count;
}
