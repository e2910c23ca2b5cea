/* A view is a choice of fields, with a cache of their tiles. A source reads through the one that
 * its chain needs, while a pass for the labels, say, may want another at the same time. */
#pragma once

#include "readers/parquet/tile_cache.h"

typedef struct hr_table_view hr_table_view;
struct hr_table_view {
    hr_table_view *next;
    const bool *fields;
    hr_tile_cache cache; /* has the layout */
};

typedef struct hr_table_views {
    hr_tile_decoder decoder;
    const bool *left_out; /* by field: those that no tile has. May be NULL */
    int64_t memory;       /* of the cache of a view that is read in order */
    hr_table_view *chosen;
    pthread_mutex_t lock; /* of the list, and of the source's arena once that runs */
    hr_table_view *first;
} hr_table_views;

/* Set the other members after it. */
void hr_table_views_init(hr_table_views *views, const hr_parquet_table *table,
                         const hr_settings *settings);
void hr_table_views_free(hr_table_views *views);
/* Makes that of `needed` the chosen one, with a cache of `memory`, and empties all. NULL stands for
 * all fields. No other call may be under way. */
hr_status hr_table_views_choose(hr_table_views *views, const bool *needed, int64_t memory,
                                hr_error *err);
/* As hr_tile_cache_find(). With a NULL `wanted`, the tile has the chosen fields. */
hr_status hr_table_views_find(hr_table_views *views, const bool *wanted, int64_t group,
                              int64_t block, hr_tile **tile, hr_error *err);
