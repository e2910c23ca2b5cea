/* Decodes tiles of a table, on any number of threads at once. */
#pragma once

#include "readers/parquet/bookmarks.h"
#include "readers/parquet/interleave.h"
#include "readers/parquet/piece_memory.h"

typedef struct hr_tile_worker hr_tile_worker;

typedef struct hr_tile_decoder {
    const hr_parquet_table *table;
    hr_cpu_flags cpu;
    hr_interleave_kernel *interleave;
    hr_stow_kernel *stow;
    bool tiles_wait;    /* may be set if even those of a small call wait long to be read */
    int64_t page_bytes; /* that one call should keep within */
    hr_notes *notes;
    size_t outsized_bytes; /* a page or a tile of more breaks the memory limit, and gets a note */
    hr_piece_memory tile_memory;
    hr_piece_memory page_memory; /* may be given its rule, if the table is large */
    hr_bookmarks bookmarks;
    pthread_mutex_t lock;
    hr_tile_worker *idle;
} hr_tile_decoder;

void hr_tile_decoder_init(hr_tile_decoder *decoder, const hr_parquet_table *table,
                          const hr_settings *settings);
/* Frees the pages of all fields but these. No call may be under way. */
void hr_tile_decoder_keep(hr_tile_decoder *decoder, const bool *fields);
/* All its tiles must have been released. */
void hr_tile_decoder_free(hr_tile_decoder *decoder);

/* About the most memory that a call takes for pages. `*keeps_place` says whether it keeps them all,
 * so that the rows that follow cost no more in a call of their own. */
int64_t hr_tile_decoder_work_bytes(const hr_tile_decoder *decoder, const hr_tile_layout *layout,
                                   bool *keeps_place);

/* Whether the tiles of such a call are read so late that they had better bypass the caches. */
bool hr_tile_decoder_stows(const hr_tile_decoder *decoder, size_t count);

/* Makes a tile of each range of a group. The ranges rise, and begin where blocks do. Bad content is
 * no failure: it spoils rows. After a failure there are no tiles. */
hr_status hr_tile_decoder_decode(hr_tile_decoder *decoder, const hr_tile_layout *layout,
                                 const hr_row_group *group, const hr_row_range *ranges,
                                 size_t count, hr_tile **tiles, hr_error *err);
