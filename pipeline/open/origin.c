/* A source is opened once, with two exceptions, both of them here: see index_if_large() and
 * hr_origin_count_one(). */
#include "pipeline/open/origin.h"

#include "core/source/cursor.h"

/* Few, because a computed order loads a block for each record. */
#define COMPUTED_BLOCK_RECORDS 16
/* Frozen: so many first records, and whether they are larger than a page on average, decide if
 * ranks read through an index. An index changes how they are sharded, and the terms of a state. */
#define MEASURED_RECORDS 16
#define PAGE_BYTES 4096

static bool must_seek(const hr_resolved_options *options)
{
    for (size_t i = 0; i < options->steps.spec.count; i++)
        if (options->steps.parsers[i]->partners) return true;
    return hr_indices_must_seek(options);
}

/* Whether records will be read by their index. */
static bool is_order_computed(const hr_resolved_options *options)
{
    return options->shuffle_mode == HR_SHUFFLE_GLOBAL || options->mixes_rows ||
           options->values.weights || must_seek(options);
}

/* Indices that could be sifted are still better read through an index, which spares the rest. */
static bool wants_index(const hr_resolved_options *options)
{
    return is_order_computed(options) ||
           (options->indices.items && options->shuffle_mode != HR_SHUFFLE_BUFFER);
}

/* Frozen: a shuffle permutes blocks, so its order depends on their size. */
static int64_t block_records(const hr_resolved_options *options)
{
    if (is_order_computed(options)) return COMPUTED_BLOCK_RECORDS;
    if (!options->values.shuffle) return 0;
    return HR_MAX(options->values.buffer_size / HR_BLOCKS_PER_WINDOW, 1);
}

/* The sources as messages may show them: URLs lose their secrets, which the remote keeps. */
static hr_status name_sources(const hr_filesystem *filesystem, hr_strings given, hr_arena *arena,
                              hr_strings *sources, hr_error *err)
{
    const char **names = hr_arena_calloc(arena, given.count, sizeof *names);
    if (!names) return hr_no_memory(err);
    *sources = (hr_strings){names, given.count};
    hr_status rc = HR_OK;
    for (size_t i = 0; i < given.count && !rc; i++) {
        names[i] = given.items[i];
        if (hr_is_url(names[i])) rc = hr_url_name(filesystem, given.items[i], true, &names[i], err);
    }
    return rc;
}

static hr_status serve_urls(hr_origin *origin, hr_budget *budget, hr_error *err)
{
    hr_network *network = &origin->network;
    if (!hr_remote_is_used(network->remote)) return HR_OK;
    hr_network_take_memory(network, budget);
    hr_status rc = hr_network_start_pool(network, hr_network_threads(network), err);
    if (!rc) origin->pool = network->io_pool;
    return rc;
}

/* The source keeps pointers to what the plan points to, but none to the plan. */
static hr_status open_source(hr_origin *origin, const hr_resolved_options *options,
                             hr_strings sources, bool with_index, hr_arena *arena, hr_error *err)
{
    origin->plan = (hr_source_plan){.sources = sources,
                                    .names = options->names,
                                    .supplied = options->supplied,
                                    .formats = options->formats,
                                    .steps = options->steps,
                                    .settings = options->settings,
                                    .buffer_type = options->buffer_type,
                                    .block_records = block_records(options),
                                    .index = with_index ? &origin->index : NULL,
                                    .pool = origin->pool,
                                    .notes = &origin->notes,
                                    .files = &origin->files,
                                    .arena = arena};
    return hr_sources_open(&origin->plan, &origin->source, &origin->format, err);
}

static hr_status has_large_records(hr_source *source, bool *large, hr_error *err)
{
    hr_cursor cursor = {.source = source};
    hr_status rc = HR_OK;
    int64_t records = 0, bytes = 0;
    for (; records < MEASURED_RECORDS; records++) {
        hr_record record;
        rc = hr_cursor_next(&cursor, &record, err);
        if (rc) break;
        bytes += record.size;
    }
    hr_cursor_close(&cursor);
    *large = bytes > records * PAGE_BYTES;
    return rc == HR_END ? HR_OK : rc;
}

/* In file order, a rank takes every so many records. An index lets it read only those, but saves
 * nothing where several share a page. Their size shows only in an open source, and a reader that is
 * asked for an index opens in another way, with other notes. So the source is opened again, and
 * nothing of the first opening remains. */
static hr_status index_if_large(hr_origin *origin, const hr_resolved_options *options,
                                hr_error *err)
{
    const hr_reader_options *values = &options->values;
    bool strides =
        values->world_size > 1 && !values->virtual_ranks && !values->shuffle && !values->split;
    if (!strides || origin->plan.index || origin->source->access != HR_BLOCKS) return HR_OK;
    bool large;
    hr_status rc = has_large_records(origin->source, &large, err);
    if (rc || !large) return rc;
    hr_source_close(origin->source);
    hr_budget_give_back(options->settings->budget, HR_BUDGET_SOURCE);
    origin->notes.size = origin->files.size = 0;
    return open_source(origin, options, origin->plan.sources, true, origin->plan.arena, err);
}

static hr_status open_origin(hr_origin *origin, const hr_resolved_options *options, bool with_index,
                             hr_pool *pool, hr_arena *arena, hr_error *err)
{
    hr_budget *budget = options->settings->budget;
    hr_strings sources;
    origin->pool = pool;
    origin->network.filesystem.corrections = options->settings->corrections;
    hr_status rc = hr_network_open(&origin->network, budget, err);
    if (!rc) rc = name_sources(&origin->network.filesystem, options->sources, arena, &sources, err);
    if (!rc) rc = serve_urls(origin, budget, err);
    if (!rc) rc = open_source(origin, options, sources, with_index, arena, err);
    /* A local file may have named some. */
    if (!rc) rc = serve_urls(origin, budget, err);
    if (rc || !origin->source->may_block) return rc;
    /* The program's callbacks may compute too, so they get no more threads than the pool has. */
    int threads = (int)HR_MIN(origin->source->parts, hr_pool_seats(pool));
    return hr_network_start_pool(&origin->network, threads, err);
}

hr_status hr_origin_open(hr_origin *origin, const hr_resolved_options *options, hr_pool *pool,
                         hr_arena *arena, hr_error *err)
{
    origin->index = (hr_index_request){.required = options->shuffle_mode == HR_SHUFFLE_GLOBAL,
                                       .must_seek = must_seek(options),
                                       .keeps_remote_files = options->mixes_rows};
    hr_status rc = open_origin(origin, options, wants_index(options), pool, arena, err);
    return rc ? rc : index_if_large(origin, options, err);
}

hr_status hr_origin_index(hr_origin *origin, const hr_resolved_options *options,
                          hr_index_policy policy, hr_pool *pool, hr_arena *arena, hr_error *err)
{
    origin->index = (hr_index_request){.required = true, .policy = policy};
    return open_origin(origin, options, true, pool, arena, err);
}

hr_status hr_origin_serve_urls(hr_origin *origin, hr_error *err)
{
    hr_network *network = &origin->network;
    /* One that only serves the program's callbacks is small, and nothing holds it yet. */
    if (network->io_pool != origin->pool) {
        hr_context_release(network->io_pool);
        network->io_pool = NULL;
    }
    return hr_network_start_pool(network, hr_network_threads(network), err);
}

/* A reader gets the files of all sources as one list, and its records need not follow its files: a
 * list names others, and a folder is sorted by class. So no reader can tell where a source ends,
 * and the source is opened once more, alone. Its notes were given already. */
hr_status hr_origin_count_one(const hr_origin *origin, size_t which, int64_t *records,
                              hr_error *err)
{
    hr_arena arena = {0};
    hr_buf notes = {0};
    /* What this source takes is free again before the reader runs. */
    hr_budget budget = {.limit = origin->plan.settings->budget->limit};
    hr_settings settings = *origin->plan.settings;
    settings.budget = &budget;
    hr_source_plan alone = origin->plan;
    alone.sources = (hr_strings){origin->plan.sources.items + which, 1};
    alone.settings = &settings;
    alone.pool = origin->pool;
    alone.arena = &arena;
    alone.notes = &notes;
    alone.files = NULL;
    hr_source *source;
    const char *format;
    hr_status rc = hr_sources_open(&alone, &source, &format, err);
    if (!rc) rc = hr_source_count(source, origin->pool, err);
    if (!rc) *records = source->count;
    hr_source_close(source);
    hr_buf_free(&notes);
    hr_arena_free(&arena);
    return rc;
}

void hr_origin_close(hr_origin *origin)
{
    hr_source_close(origin->source);
    hr_network_close(&origin->network);
    hr_buf_free(&origin->notes);
    hr_buf_free(&origin->files);
}
