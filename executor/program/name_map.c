#include "executor/program/name_map.h"

#include "core/random/rng.h"

#include <string.h>

static hr_name_entry *find(const hr_name_map *map, const char *name)
{
    uint64_t hash = 0;
    for (const char *at = name; *at; at++) hash = (hash + (uint8_t)*at) * HR_RNG_STEP;
    for (hash = hr_mix(hash);; hash++) {
        hr_name_entry *entry = &map->entries[hash & (map->capacity - 1)];
        if (!entry->name || !strcmp(entry->name, name)) return entry;
    }
}

void *hr_name_get(const hr_name_map *map, const char *name)
{
    return map->count ? find(map, name)->value : NULL;
}

static bool grow(hr_name_map *map, hr_arena *arena)
{
    hr_name_map larger = {.capacity = HR_MAX(map->capacity * 2, 16), .count = map->count};
    larger.entries = hr_arena_calloc(arena, larger.capacity, sizeof *larger.entries);
    if (!larger.entries) return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].name) *find(&larger, map->entries[i].name) = map->entries[i];
    *map = larger;
    return true;
}

bool hr_name_put(hr_name_map *map, hr_arena *arena, const char *name, const void *value)
{
    if (map->count * 2 >= map->capacity && !grow(map, arena)) return false;
    hr_name_entry *entry = find(map, name);
    map->count += !entry->name;
    *entry = (hr_name_entry){name, (void *)value};
    return true;
}
