/* A page holds the rows of many tiles, so a miss decodes neighbours too, where they are likely to
 * be asked for: if the whole table fits, or if blocks are being read in their order. */
#include "readers/parquet/tile_cache.h"

#define MOST_RUN_TILES 64
/* One run takes at most this part of the memory. */
#define RUN_PART 4
/* What a tile takes beyond its bytes. */
#define TILE_OVERHEAD 1024

struct hr_cached_tile {
    hr_cached_tile *next_in_bucket, *newer;
    int64_t part; /* its first */
    hr_tile *tile;
};

/* Neighbouring tiles of a group, by their numbers in it. */
typedef struct run {
    int64_t group, tile_blocks;
    int64_t first, end;
} run;

void hr_tile_cache_init(hr_tile_cache *cache, hr_tile_decoder *decoder)
{
    *cache = (hr_tile_cache){.decoder = decoder};
    pthread_mutex_init(&cache->lock, NULL);
    for (int i = 0; i < HR_TILE_CACHE_GATES; i++) pthread_mutex_init(&cache->gates[i], NULL);
}

static hr_cached_tile **link_to(const hr_tile_cache *cache, int64_t part)
{
    hr_cached_tile **link = &cache->buckets[hr_mix((uint64_t)part) % cache->bucket_count];
    while (*link && (*link)->part != part) link = &(*link)->next_in_bucket;
    return link;
}

static void drop_oldest(hr_tile_cache *cache)
{
    hr_cached_tile *entry = cache->oldest;
    *link_to(cache, entry->part) = entry->next_in_bucket;
    cache->oldest = entry->newer;
    cache->bytes -= (int64_t)entry->tile->bytes + TILE_OVERHEAD;
    hr_tile_release(entry->tile);
    hr_free(entry);
}

static void drop_all(hr_tile_cache *cache)
{
    while (cache->oldest) drop_oldest(cache);
    hr_free(cache->buckets);
    cache->buckets = NULL;
}

void hr_tile_cache_reset(hr_tile_cache *cache, const hr_tile_layout *layout, int64_t memory)
{
    const hr_parquet_table *table = cache->decoder->table;
    drop_all(cache);
    double bytes = 0;
    for (int64_t g = 0; g < table->group_count; g++)
        bytes += (double)layout->row_bytes[g] * (double)table->groups[g].rows;
    bool keeps_place;
    int64_t work_bytes = hr_tile_decoder_work_bytes(cache->decoder, layout, &keeps_place);
    int64_t gates = memory / RUN_PART / (work_bytes + 1);
    cache->layout = layout;
    cache->memory = memory;
    cache->fits_all = bytes <= (double)memory;
    cache->gate_count = (int)HR_MIN(HR_MAX(gates, 1), HR_TILE_CACHE_GATES);
    cache->bucket_count = (size_t)(memory / (HR_TILE_BYTES / 4) + 1);
    cache->next_part = 0;
    cache->run = 1;
}

void hr_tile_cache_free(hr_tile_cache *cache)
{
    drop_all(cache);
    pthread_mutex_destroy(&cache->lock);
    for (int i = 0; i < HR_TILE_CACHE_GATES; i++) pthread_mutex_destroy(&cache->gates[i]);
}

static int64_t part_of(const hr_tile_cache *cache, const run *tiles, int64_t number)
{
    return cache->decoder->table->first_part[tiles->group] + number * tiles->tile_blocks;
}

/* Needs the lock. */
static hr_cached_tile *look_up(const hr_tile_cache *cache, int64_t part)
{
    return cache->buckets ? *link_to(cache, part) : NULL;
}

static hr_tile *retain_if_there(hr_tile_cache *cache, int64_t part)
{
    pthread_mutex_lock(&cache->lock);
    const hr_cached_tile *entry = look_up(cache, part);
    hr_tile *tile = entry ? hr_tile_retain(entry->tile) : NULL;
    pthread_mutex_unlock(&cache->lock);
    return tile;
}

/* Adds missing neighbours to the one tile in `tiles`. Reading in order starts with short runs,
 * since a chain probes only a few rows. */
static void widen(hr_tile_cache *cache, run *tiles)
{
    const hr_parquet_table *table = cache->decoder->table;
    int64_t end_part = table->first_part[tiles->group + 1], wanted = tiles->first;
    int64_t tile_bytes = tiles->tile_blocks * table->groups[tiles->group].block_rows *
                         cache->layout->row_bytes[tiles->group];
    int64_t most = HR_MIN(cache->memory / RUN_PART / (tile_bytes + 1) + 1, MOST_RUN_TILES);
    int64_t first = wanted, end = wanted + 1;
    pthread_mutex_lock(&cache->lock);
    if (part_of(cache, tiles, wanted) == cache->next_part) {
        end = wanted + HR_MIN(cache->run, most);
        cache->run = HR_MIN(cache->run * 2, MOST_RUN_TILES);
    } else {
        cache->run = 1;
        if (cache->fits_all) {
            first = wanted - wanted % most;
            end = first + most;
        }
    }
    while (tiles->first > first && !look_up(cache, part_of(cache, tiles, tiles->first - 1)))
        tiles->first--;
    while (tiles->end < end && part_of(cache, tiles, tiles->end) < end_part &&
           !look_up(cache, part_of(cache, tiles, tiles->end)))
        tiles->end++;
    cache->next_part = HR_MIN(part_of(cache, tiles, tiles->end), end_part);
    pthread_mutex_unlock(&cache->lock);
}

/* Takes over the tile. Needs the lock. False when out of memory. */
static bool keep(hr_tile_cache *cache, int64_t part, hr_tile *tile)
{
    if (!cache->buckets) cache->buckets = hr_calloc(cache->bucket_count, sizeof(hr_cached_tile *));
    bool is_there = look_up(cache, part) != NULL;
    hr_cached_tile *entry = cache->buckets && !is_there ? hr_malloc(sizeof *entry) : NULL;
    if (!entry) {
        hr_tile_release(tile);
        return is_there;
    }
    cache->bytes += (int64_t)tile->bytes + TILE_OVERHEAD;
    while (cache->oldest && cache->bytes > cache->memory) drop_oldest(cache);
    *entry = (hr_cached_tile){.part = part, .tile = tile};
    *link_to(cache, part) = entry;
    *(cache->oldest ? &cache->newest->newer : &cache->oldest) = entry;
    cache->newest = entry;
    return true;
}

static hr_status decode_around(hr_tile_cache *cache, run tiles, hr_tile **tile, hr_error *err)
{
    const hr_row_group *group = &cache->decoder->table->groups[tiles.group];
    int64_t wanted = tiles.first, rows = tiles.tile_blocks * group->block_rows;
    widen(cache, &tiles);
    hr_row_range ranges[MOST_RUN_TILES];
    hr_tile *made[MOST_RUN_TILES];
    int64_t count = tiles.end - tiles.first;
    for (int64_t i = 0, first = tiles.first * rows; i < count; i++, first += rows)
        ranges[i] = (hr_row_range){first, HR_MIN(rows, group->rows - first)};
    hr_status rc = hr_tile_decoder_decode(cache->decoder, cache->layout, group, ranges,
                                          (size_t)count, made, err);
    if (rc) return rc;
    hr_tile *found = hr_tile_retain(made[wanted - tiles.first]);
    pthread_mutex_lock(&cache->lock);
    for (int64_t i = 0; i < count; i++)
        if (!keep(cache, part_of(cache, &tiles, tiles.first + i), made[i])) rc = hr_no_memory(err);
    pthread_mutex_unlock(&cache->lock);
    if (rc)
        hr_tile_release(found);
    else
        *tile = found;
    return rc;
}

hr_status hr_tile_cache_find(hr_tile_cache *cache, int64_t group, int64_t block, hr_tile **tile,
                             hr_error *err)
{
    int64_t tile_blocks = hr_tile_blocks(cache->decoder->table, cache->layout, group);
    run tiles = {group, tile_blocks, block / tile_blocks, block / tile_blocks + 1};
    int64_t part = part_of(cache, &tiles, tiles.first);
    *tile = retain_if_there(cache, part);
    if (*tile) return HR_OK;
    pthread_mutex_t *gate =
        &cache->gates[(group + tiles.first / MOST_RUN_TILES) % cache->gate_count];
    pthread_mutex_lock(gate);
    *tile = retain_if_there(cache, part);
    hr_status rc = *tile ? HR_OK : decode_around(cache, tiles, tile, err);
    pthread_mutex_unlock(gate);
    return rc;
}
