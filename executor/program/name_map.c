#include "executor/program/name_map.h"

void *hr_name_get(const hr_name_map *map, const char *name)
{
    int64_t number = hr_string_table_find(&map->names, hr_text_bytes(name));
    return number < 0 ? NULL : map->values[number];
}

static bool grow(hr_name_map *map, hr_arena *arena)
{
    size_t capacity = HR_MAX(2 * map->capacity, 8);
    void **values = hr_arena_calloc(arena, capacity, sizeof *values);
    if (!values) return false;
    if (map->capacity) memcpy(values, map->values, map->capacity * sizeof *values);
    map->values = values;
    map->capacity = capacity;
    return true;
}

bool hr_name_put(hr_name_map *map, hr_arena *arena, const char *name, const void *value)
{
    /* Room comes first, so that no failure leaves a name without a value. */
    if (map->names.count == map->capacity && !grow(map, arena)) return false;
    int64_t number = hr_string_table_intern(&map->names, arena, hr_text_bytes(name));
    if (number < 0) return false;
    map->values[number] = (void *)value;
    return true;
}
