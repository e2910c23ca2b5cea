#include "readers/parquet/views.h"

void hr_table_views_init(hr_table_views *views, const hr_parquet_table *table,
                         const hr_settings *settings)
{
    *views = (hr_table_views){0};
    hr_tile_decoder_init(&views->decoder, table, settings);
    pthread_mutex_init(&views->lock, NULL);
}

void hr_table_views_free(hr_table_views *views)
{
    for (hr_table_view *view = views->first; view; view = view->next)
        hr_tile_cache_free(&view->cache);
    hr_tile_decoder_free(&views->decoder);
    pthread_mutex_destroy(&views->lock);
}

static bool is_in_tiles(const hr_table_views *views, const bool *wanted, int field)
{
    return (!wanted || wanted[field]) && !(views->left_out && views->left_out[field]);
}

static hr_table_view *add_view(hr_table_views *views, const bool *wanted)
{
    const hr_parquet_table *table = views->decoder.table;
    hr_source *source = table->source;
    hr_table_view *view = hr_arena_calloc(&source->arena, 1, sizeof *view);
    bool *fields = hr_arena_calloc(&source->arena, (size_t)source->field_count, sizeof *fields);
    if (!view || !fields) return NULL;
    for (int f = 0; f < source->field_count; f++) fields[f] = is_in_tiles(views, wanted, f);
    const hr_tile_layout *layout = hr_tile_layout_create(table, fields);
    if (!layout) return NULL;
    *view = (hr_table_view){.next = views->first, .fields = fields};
    hr_tile_cache_init(&view->cache, &views->decoder);
    hr_tile_cache_reset(&view->cache, layout, views->memory);
    return views->first = view;
}

/* NULL when out of memory. */
static hr_table_view *view_of(hr_table_views *views, const bool *wanted)
{
    int count = views->decoder.table->source->field_count;
    pthread_mutex_lock(&views->lock);
    hr_table_view *view = views->first;
    for (; view; view = view->next) {
        int same = 0;
        while (same < count && view->fields[same] == is_in_tiles(views, wanted, same)) same++;
        if (same == count) break;
    }
    if (!view) view = add_view(views, wanted);
    pthread_mutex_unlock(&views->lock);
    return view;
}

hr_status hr_table_views_choose(hr_table_views *views, const bool *needed, int64_t memory,
                                hr_error *err)
{
    hr_table_view *chosen = view_of(views, needed);
    if (!chosen) return hr_no_memory(err);
    views->chosen = chosen;
    for (hr_table_view *view = views->first; view; view = view->next)
        hr_tile_cache_reset(&view->cache, view->cache.layout,
                            view == chosen ? memory : views->memory);
    hr_tile_decoder_keep(&views->decoder, chosen->fields);
    return HR_OK;
}

hr_status hr_table_views_find(hr_table_views *views, const bool *wanted, int64_t group,
                              int64_t block, hr_tile **tile, hr_error *err)
{
    hr_table_view *view = wanted ? view_of(views, wanted) : views->chosen;
    return view ? hr_tile_cache_find(&view->cache, group, block, tile, err) : hr_no_memory(err);
}
