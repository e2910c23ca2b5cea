#include "readers/parquet/blocks.h"

#include "core/base/search.h"

/* Records are stowed so many at a time. */
#define STOWED_RECORDS 64
/* Recycled blocks have long left the cache, so they are asked for so many ahead. */
#define BLOCKS_AHEAD 4
/* A job of more blocks is so long that an allocation does not matter. */
#define FEW_BLOCKS 256

int64_t hr_parquet_group_of(const hr_parquet_table *table, int64_t part)
{
    return hr_range_of(table->first_part, table->group_count, part);
}

uint64_t hr_parquet_row_id(const hr_row_group *group, int64_t row)
{
    return hr_offset_id(group->number_in_source, row);
}

static hr_row_range rows_of(const hr_parquet_table *table, int64_t group, int64_t part)
{
    return hr_row_group_block(&table->groups[group], part - table->first_part[group]);
}

/* `first` is the record of a block's row 0. */
static void make_records(hr_record first, size_t stride, uint32_t row, uint32_t count,
                         hr_record *to)
{
    for (uint32_t end = row + count; row < end; row++)
        *to++ = (hr_record){first.block, first.data + row * stride,
                            (int64_t)((uint64_t)first.offset + row), first.size, row};
}

static void stow_records(hr_stow_kernel *stow, hr_record first, size_t stride, uint32_t count,
                         hr_record *to)
{
    _Alignas(64) hr_record made[STOWED_RECORDS];
    for (uint32_t row = 0, some; row < count; row += some) {
        some = HR_MIN(count - row, STOWED_RECORDS);
        make_records(first, stride, row, some, made);
        stow((uint8_t *)(to + row), (const uint8_t *)made, some * sizeof *made);
    }
}

/* With `stows`, hr_stow_finish() must follow. */
static bool fill_block(const hr_table_views *views, const hr_row_group *group, hr_row_range rows,
                       hr_tile *tile, bool stows, hr_block *block)
{
    const hr_source *source = views->decoder.table->source;
    const hr_tile_layout *layout = tile->layout;
    hr_record *records = hr_buf_extend(&block->records, (size_t)rows.count * sizeof *records);
    if (!records || !hr_buf_append(&block->kept, &tile->block, sizeof(hr_block *))) return false;
    (void)hr_tile_retain(tile);
    block->file = group->file;
    block->first_index = group->first_index + rows.first;
    block->is_flat =
        layout == views->chosen->cache.layout && !tile->problems && !tile->gaps && !tile->highs;
    const uint8_t *data = tile->values + (size_t)(rows.first - tile->rows.first) * layout->stride;
    /* With these offsets, hr_record_id() gives the rows' ids. */
    uint64_t offset = hr_parquet_row_id(group, rows.first) - hr_offset_id(group->file, 0);
    uint32_t size = (uint32_t)HR_MIN(group->row_bytes, source->max_record_bytes);
    hr_record first = {block, data, (int64_t)offset, size, 0};
    if (stows)
        stow_records(views->decoder.stow, first, layout->stride, (uint32_t)rows.count, records);
    else
        make_records(first, layout->stride, 0, (uint32_t)rows.count, records);
    return true;
}

hr_status hr_parquet_load_block(hr_table_views *views, int64_t part, hr_block *block, hr_error *err)
{
    const hr_parquet_table *table = views->decoder.table;
    int64_t group = hr_parquet_group_of(table, part);
    hr_tile *tile;
    hr_status rc = hr_table_views_find(views, block->wanted, group, part - table->first_part[group],
                                       &tile, err);
    if (rc) return rc;
    bool filled =
        fill_block(views, &table->groups[group], rows_of(table, group, part), tile, false, block);
    hr_tile_release(tile);
    return filled ? HR_OK : hr_no_memory(err);
}

typedef struct loading {
    hr_table_views *views;
    hr_row_range *ranges; /* these two have room for one of each block */
    hr_tile **tiles;
    int64_t bytes;
} loading;

/* How many of the blocks that are left go into the next tile. Only nearly full tiles have memory
 * of their own, so they share a remainder if they all stay so. */
static size_t next_tile_blocks(size_t left, size_t most)
{
    size_t even = left / ((left + most - 1) / most);
    return even * 5 >= most * 4 ? even : HR_MIN(left, most);
}

/* Neighbouring blocks share a tile. Returns how many there are. */
static size_t plan_tiles(const loading *job, int64_t group, const int64_t *parts, size_t count)
{
    const hr_parquet_table *table = job->views->decoder.table;
    size_t most = (size_t)hr_tile_blocks(table, job->views->chosen->cache.layout, group), tiles = 0;
    for (size_t first = 0, end = 0; first < count;) {
        if (end == first) end++;
        while (end < count && parts[end] == parts[end - 1] + 1) end++;
        size_t blocks = next_tile_blocks(end - first, most);
        hr_row_range from = rows_of(table, group, parts[first]);
        hr_row_range to = rows_of(table, group, parts[first + blocks - 1]);
        job->ranges[tiles++] = (hr_row_range){from.first, to.first + to.count - from.first};
        first += blocks;
    }
    return tiles;
}

static hr_status load_of_group(loading *job, int64_t number, const int64_t *parts,
                               hr_block *const *blocks, size_t count, hr_error *err)
{
    hr_table_views *views = job->views;
    const hr_parquet_table *table = views->decoder.table;
    const hr_row_group *group = &table->groups[number];
    size_t tiles = plan_tiles(job, number, parts, count);
    hr_status rc = hr_tile_decoder_decode(&views->decoder, views->chosen->cache.layout, group,
                                          job->ranges, tiles, job->tiles, err);
    if (rc) return rc;
    bool stows = hr_tile_decoder_stows(&views->decoder, tiles);
    for (size_t i = 0, at = 0; i < count && !rc; i++) {
        if (i + 2 * BLOCKS_AHEAD < count) hr_block_prefetch(blocks[i + 2 * BLOCKS_AHEAD]);
        if (i + BLOCKS_AHEAD < count) __builtin_prefetch(blocks[i + BLOCKS_AHEAD]->kept.data, 1);
        hr_row_range rows = rows_of(table, number, parts[i]);
        if (rows.first >= job->ranges[at].first + job->ranges[at].count) at++;
        if (!fill_block(views, group, rows, job->tiles[at], stows, blocks[i]))
            rc = hr_no_memory(err);
    }
    if (stows) hr_stow_finish();
    for (size_t i = 0; i < tiles; i++) {
        job->bytes += (int64_t)job->tiles[i]->bytes;
        hr_tile_release(job->tiles[i]);
    }
    return rc;
}

static hr_status load_of_groups(loading *job, const int64_t *parts, hr_block *const *blocks,
                                size_t count, hr_error *err)
{
    const hr_parquet_table *table = job->views->decoder.table;
    hr_status rc = HR_OK;
    for (size_t first = 0, end = 0; first < count && !rc; first = end) {
        int64_t group = hr_parquet_group_of(table, parts[first]);
        while (end < count && parts[end] < table->first_part[group + 1]) end++;
        rc = load_of_group(job, group, parts + first, blocks + first, end - first, err);
    }
    return rc;
}

hr_status hr_parquet_load_blocks(hr_table_views *views, const int64_t *parts,
                                 hr_block *const *blocks, size_t count, int64_t *bytes,
                                 hr_error *err)
{
    hr_row_range ranges[FEW_BLOCKS];
    hr_tile *tiles[FEW_BLOCKS];
    loading job = {views, ranges, tiles, 0};
    void *room = NULL;
    if (count > FEW_BLOCKS) {
        room = hr_calloc(count, sizeof *ranges + sizeof(hr_tile *));
        if (!room) return hr_no_memory(err);
        job.ranges = room;
        job.tiles = (void *)(job.ranges + count);
    }
    hr_status rc = load_of_groups(&job, parts, blocks, count, err);
    hr_free(room);
    *bytes = job.bytes;
    return rc;
}

hr_status hr_parquet_read_record(hr_source *source, const hr_record *record, hr_sample *sample,
                                 int slot, hr_error *err)
{
    const hr_block *kept = HR_BUF_ITEMS(record->block->kept, hr_block *)[0];
    const hr_tile *tile = (const void *)kept->bytes.data;
    return hr_tile_read(tile, source, hr_record_index(record) - tile->first_index, sample, slot,
                        err);
}
