/* Tiles for those who ask for one block or row at a time, in any order and on any thread. */
#pragma once

#include "readers/parquet/decoder.h"

#define HR_TILE_CACHE_GATES 8

typedef struct hr_cached_tile hr_cached_tile;

typedef struct hr_tile_cache {
    hr_tile_decoder *decoder;
    const hr_tile_layout *layout;
    int64_t memory;
    bool fits_all;
    /* Whoever decodes holds the gate of those tiles. So no two threads decode the same ones, and
     * few hold pages at once. It is taken before the lock. */
    pthread_mutex_t gates[HR_TILE_CACHE_GATES];
    int gate_count;

    pthread_mutex_t lock; /* of all that follows */
    hr_cached_tile **buckets;
    size_t bucket_count;
    hr_cached_tile *oldest, *newest;
    int64_t bytes;
    int64_t next_part; /* after the tiles that were decoded last */
    int64_t run;       /* how many tiles to decode if that part is asked for next */
} hr_tile_cache;

void hr_tile_cache_init(hr_tile_cache *cache, hr_tile_decoder *decoder);
/* Empties it, for tiles of that layout within `memory`. No other call may be under way. */
void hr_tile_cache_reset(hr_tile_cache *cache, const hr_tile_layout *layout, int64_t memory);
void hr_tile_cache_free(hr_tile_cache *cache);
/* The tile with that block of a group, which the caller releases. */
hr_status hr_tile_cache_find(hr_tile_cache *cache, int64_t group, int64_t block, hr_tile **tile,
                             hr_error *err);
