#include "io/files/cache_folder.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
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

hr_status hr_make_folders_of(const char *path, hr_arena *arena, hr_error *err)
{
    char *folder = hr_arena_strdup(arena, path);
    if (!folder) return hr_no_memory(err);
    for (char *slash = strchr(folder + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        struct stat info;
        if (stat(folder, &info) != 0 && mkdir(folder, 0777) != 0 && errno != EEXIST)
            return hr_fail_errno(err, errno, folder, "create");
        *slash = '/';
    }
    return HR_OK;
}
