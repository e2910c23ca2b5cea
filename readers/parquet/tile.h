/* A tile holds neighbouring rows of one row group, decoded. The fields of a fixed shape lie row by
 * row, so that a shuffled row costs few cache lines, and ragged ones column by column.
 *
 * A tile lives in the bytes of an hr_block, which the blocks that point into it keep. */
#pragma once

#include "core/base/span.h"
#include "readers/parquet/table.h"

/* Of a tile's own block. With a strip of columns of the same size, it fits a core's cache. */
#define HR_TILE_BYTES (256 << 10)

typedef struct hr_tile_field {
    int field;
    bool is_ragged;
    bool is_narrow; /* a single integer of 8 bytes, of which rows have the low 4 */
    size_t place;   /* its offset in a row, or its number among the ragged fields */
    size_t unit;    /* the bytes of a fixed value in a row, or of one item of a ragged one */
} hr_tile_field;

/* Which fields tiles have, and where. */
typedef struct hr_tile_layout {
    const hr_tile_field *fields;
    int count, ragged_count, narrow_count;
    size_t stride;
    /* The fixed fields alone outgrow max_record_bytes, as a schema may claim in a few bytes. All
     * rows are then bad, and the stride is 0. */
    bool is_too_long;
    const int64_t *row_bytes; /* by group: about what a row takes */
} hr_tile_layout;

typedef struct hr_tile_column {
    const uint8_t *values;
    const int64_t *lod[HR_MAX_LOD];
    const hr_span *spans; /* by row, in place of `lod`, where `values` is a dictionary's page */
} hr_tile_column;

typedef struct hr_tile {
    hr_block *block;
    const hr_tile_layout *layout;
    hr_row_range rows;
    int64_t first_index; /* in the source */
    size_t bytes;        /* with the blocks that it keeps */
    uint8_t *values;
    const hr_error **problems; /* by row; NULL if no row is bad */
    /* By the layout's fields, and then by row: the single integers that are null, which a later
     * step may accept. NULL at either level where there is none. */
    bool **gaps;
    /* Likewise, the high halves of narrow fields, if a footer was wrong to say that they are 0. */
    uint32_t **highs;
    hr_tile_column ragged[];
} hr_tile;

/* Of the fields that `wanted` marks, in the source's arena. NULL when out of memory. */
const hr_tile_layout *hr_tile_layout_create(const hr_parquet_table *table, const bool *wanted);
/* How many of a group's blocks make a tile. */
int64_t hr_tile_blocks(const hr_parquet_table *table, const hr_tile_layout *layout, int64_t group);

/* Its values are not set yet. NULL when out of memory. */
hr_tile *hr_tile_create(const hr_tile_layout *layout, const hr_row_group *group, hr_row_range rows,
                        const hr_allocator *allocator);

static inline hr_tile *hr_tile_retain(hr_tile *tile)
{
    atomic_fetch_add(&tile->block->references, 1);
    return tile;
}

static inline void hr_tile_release(hr_tile *tile)
{
    if (tile) hr_block_release(tile->block);
}

/* Those that follow give false or NULL when out of memory. Rows count from the tile's start. */

/* Copies in all rows of a ragged field. */
bool hr_tile_store_ragged(hr_tile *tile, const hr_tile_field *field, const hr_gathered *from);
/* Or keeps the page in which its strings lie. `spans` has an hr_span for each row. */
bool hr_tile_point_into(hr_tile *tile, const hr_tile_field *field, hr_block *page,
                        const hr_buf *spans);
/* A copy of `why` that lasts as long as the tile, for hr_tile_spoil(). */
const hr_error *hr_tile_keep_reason(hr_tile *tile, const hr_error *why);
/* Makes rows bad, unless they are already. */
void hr_tile_spoil(hr_tile *tile, hr_row_range rows, const hr_error *reason);

/* Marks the null numbers that `from` lists, where it holds all rows of that field, in values of
 * `unit` bytes. */
bool hr_tile_mark_nulls(hr_tile *tile, const hr_tile_field *field, const hr_gathered *from,
                        size_t unit);

/* Leaves the low halves of all rows of a narrow field in `values`, and keeps the high ones unless
 * they are 0. */
bool hr_tile_narrow(hr_tile *tile, const hr_tile_field *field, uint8_t *values);

/* HR_EDATA, for a row that outgrows max_record_bytes. */
hr_status hr_refuse_long_row(const hr_source *source, hr_error *err);

/* Points the sample's fields into the tile. */
hr_status hr_tile_read(const hr_tile *tile, const hr_source *source, int64_t row, hr_sample *sample,
                       int slot, hr_error *err);
