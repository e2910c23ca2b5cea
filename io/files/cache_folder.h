/* Where what is derived from a user's files is kept: in their cache folder, or beside the files. */
#pragma once

#include "core/base/arena.h"

/* The hidden folder beside the files, which no reader takes for data. */
#define HR_SIDE_FOLDER ".headrace"

/* "CACHE/headrace/KIND/KEY", where KEY is a hash of `name` and `seed`. Empty if the environment
 * names no cache folder. NULL when out of memory. */
const char *hr_cache_path(const char *kind, const char *name, uint64_t seed, hr_arena *arena);
