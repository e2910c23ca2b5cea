#include "readers/parquet/blocks.h"

#include "core/base/search.h"

#define CACHE_LINE_BYTES 64
/* The records of a default shuffle's block. */
#define MOST_PREFETCHED_BYTES 2048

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

static bool fill_block(const hr_table_views *views, const hr_row_group *group, hr_row_range rows,
                       hr_tile *tile, hr_block *block)
{
    const hr_source *source = views->decoder.table->source;
    const hr_tile_layout *layout = tile->layout;
    hr_record *records = hr_buf_extend(&block->records, (size_t)rows.count * sizeof *records);
    if (!records || !hr_buf_append(&block->kept, &tile->block, sizeof(hr_block *))) return false;
    (void)hr_tile_retain(tile);
    block->file = group->file;
    block->first_index = group->first_index + rows.first;
    block->is_flat = layout == views->chosen->cache.layout && !tile->problems && !tile->gaps;
    const uint8_t *data = tile->values + (size_t)(rows.first - tile->rows.first) * layout->stride;
    /* With these offsets, hr_record_id() gives the rows' ids. */
    uint64_t offset = hr_parquet_row_id(group, rows.first) - hr_offset_id(group->file, 0);
    uint32_t size = (uint32_t)HR_MIN(group->row_bytes, source->max_record_bytes);
    for (uint32_t row = 0; row < rows.count; row++, data += layout->stride)
        records[row] = (hr_record){block, data, (int64_t)(offset + row), size, row};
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
        fill_block(views, &table->groups[group], rows_of(table, group, part), tile, block);
    hr_tile_release(tile);
    return filled ? HR_OK : hr_no_memory(err);
}

typedef struct loading {
    hr_table_views *views;
    hr_row_range *ranges; /* these two have room for one of each block */
    hr_tile **tiles;
    int64_t bytes;
} loading;

/* Neighbouring blocks share a tile. Returns how many there are. */
static size_t plan_tiles(const loading *job, int64_t group, const int64_t *parts, size_t count)
{
    const hr_parquet_table *table = job->views->decoder.table;
    int64_t most = hr_tile_blocks(table, job->views->chosen->cache.layout, group), blocks = 0;
    size_t tiles = 0;
    for (size_t i = 0; i < count; i++, blocks++) {
        hr_row_range rows = rows_of(table, group, parts[i]);
        if (i && parts[i] == parts[i - 1] + 1 && blocks < most) {
            job->ranges[tiles - 1].count += rows.count;
        } else {
            job->ranges[tiles++] = rows;
            blocks = 0;
        }
    }
    return tiles;
}

/* Recycled blocks have long left the cache. */
static void prefetch_records(const hr_block *block)
{
    __builtin_prefetch(block->kept.data, 1);
    for (size_t at = 0; at < HR_MIN(block->records.capacity, MOST_PREFETCHED_BYTES);
         at += CACHE_LINE_BYTES)
        __builtin_prefetch(block->records.data + at, 1);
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
    for (size_t i = 0, at = 0; i < count && !rc; i++) {
        if (i + 2 < count) __builtin_prefetch(blocks[i + 2]);
        if (i + 1 < count) prefetch_records(blocks[i + 1]);
        hr_row_range rows = rows_of(table, number, parts[i]);
        if (rows.first >= job->ranges[at].first + job->ranges[at].count) at++;
        if (!fill_block(views, group, rows, job->tiles[at], blocks[i])) rc = hr_no_memory(err);
    }
    for (size_t i = 0; i < tiles; i++) {
        job->bytes += (int64_t)job->tiles[i]->bytes;
        hr_tile_release(job->tiles[i]);
    }
    return rc;
}

hr_status hr_parquet_load_blocks(hr_table_views *views, const int64_t *parts,
                                 hr_block *const *blocks, size_t count, int64_t *bytes,
                                 hr_error *err)
{
    const hr_parquet_table *table = views->decoder.table;
    loading job = {.views = views,
                   .ranges = hr_calloc(count, sizeof(hr_row_range)),
                   .tiles = hr_calloc(count, sizeof(hr_tile *))};
    hr_status rc = job.ranges && job.tiles ? HR_OK : hr_no_memory(err);
    for (size_t first = 0, end = 0; first < count && !rc; first = end) {
        int64_t group = hr_parquet_group_of(table, parts[first]);
        while (end < count && parts[end] < table->first_part[group + 1]) end++;
        rc = load_of_group(&job, group, parts + first, blocks + first, end - first, err);
    }
    hr_free(job.ranges);
    hr_free(job.tiles);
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
