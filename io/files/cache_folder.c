#include "io/files/cache_folder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

const char *hr_cache_path(const char *kind, const char *name, uint64_t seed, hr_arena *arena)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *below = "";
    if (!cache || *cache != '/') {
        cache = getenv("HOME");
        below = "/.cache";
    }
    if (!cache || *cache != '/') return "";
    return hr_arena_printf(arena, "%s%s/headrace/%s/%016" PRIx64, cache, below, kind,
                           (uint64_t)XXH3_64bits_withSeed(name, strlen(name), seed));
}
