/* A string table with a pointer for each name, in an arena. Zeroed is empty. */
#pragma once

#include "core/base/string_table.h"

typedef struct hr_name_map {
    hr_string_table names;
    void **values; /* by the name's number */
    size_t capacity;
} hr_name_map;

/* NULL if absent. */
void *hr_name_get(const hr_name_map *map, const char *name);
/* False when out of memory. */
bool hr_name_put(hr_name_map *map, hr_arena *arena, const char *name, const void *value);

/* The length of a list that ends with NULL, or is NULL. */
static inline size_t hr_names_count(const char *const *names)
{
    size_t count = 0;
    while (names && names[count]) count++;
    return count;
}
