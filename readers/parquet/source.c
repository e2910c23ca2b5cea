/* The reader of Parquet files. A table of small rows is a source of blocks. One that consists
 * mostly of media which lie uncompressed is addressable. */
#include "core/base/search.h"
#include "core/step/flat.h"
#include "io/files/url.h"
#include "readers/parquet/blocks.h"
#include "readers/parquet/media.h"

#include <inttypes.h>
#include <stdio.h>

/* Without a memory limit, and at most with one: for rows that are loaded ahead, or else for the
 * pages that are open in all lanes; for a cache of rows that are asked for in any order, and for
 * one of rows that are asked for in theirs. */
#define AHEAD_BYTES ((int64_t)256 << 20)
#define BOOKMARK_BYTES ((int64_t)512 << 20)
#define CACHE_BYTES ((int64_t)1 << 30)
#define ORDERED_CACHE_BYTES ((int64_t)64 << 20)
/* A second view's cache gets this part of the source's share. */
#define ASIDE_PART 2
/* What a block takes beyond its rows and records. */
#define BLOCK_OVERHEAD 1024

/* Frozen: a shuffle takes so many bytes of rows from one place. In a table of no more than
 * SMALL_BYTES, which a pass covers at once, it takes one block. */
#define STRETCH_BYTES (32 << 20)
#define SMALL_BYTES (32 << 20)

typedef struct parquet_source {
    hr_source source;
    hr_parquet_table table;
    hr_table_views views;
    hr_parquet_media media;
    hr_clusters clusters;
    hr_notes *notes;
    int64_t share;        /* of the memory limit */
    bool is_read_by_turn; /* and not in the order of its rows */
    bool is_read_by_index;
    /* By how much the rows that were loaded last outgrew what the footer let expect, as long
     * strings from a dictionary do. -1 if they may, and none has been loaded. */
    atomic_int_fast64_t excess_row_bytes;
} parquet_source;

static void locate(hr_source *source, const hr_record *record, bool as_key, hr_location *location)
{
    const hr_parquet_table *table = &((parquet_source *)source)->table;
    int64_t index = hr_record_index(record);
    const hr_row_group *group =
        &table->groups[hr_range_of(table->first_index, table->group_count, index)];
    const char *path = table->inputs.items[group->file].path;
    if (hr_row_group_problem(table, group))
        snprintf(location->text, sizeof location->text, "%.4096s", path);
    else
        snprintf(location->text, sizeof location->text, "%.4096s[%" PRId64 "]:%s%" PRId64, path,
                 group->number, as_key ? "" : " row ", index - group->first_index);
}

static hr_status set_attributes(const hr_source *source, hr_binder *binder, int slot, hr_error *err)
{
    return hr_dataset_set_attributes(&((const parquet_source *)source)->table.dataset, binder, slot,
                                     err);
}

/* ---- As a source of blocks ---- */

static hr_status load(hr_source *source, int64_t part, hr_block *block, hr_error *err)
{
    parquet_source *self = (parquet_source *)source;
    const hr_tile_cache *cache = &self->views.chosen->cache;
    /* Blocks that are asked for alone follow no lanes. */
    if (self->is_read_by_index) atomic_store(&self->views.decoder.bookmarks.keeps_all, false);
    if (self->is_read_by_index && source->running && !block->wanted && !cache->fits_all)
        hr_note(self->notes,
                "%s: its rows are read by their index, but do not fit in %" PRId64
                " MiB once decoded, so each may cost a page of each column; read fewer columns, "
                "raise memory_limit if it is under 4G, or use shuffle_mode=buffer",
                self->table.inputs.items->path, cache->memory >> 20);
    return hr_parquet_load_block(&self->views, part, block, err);
}

static int64_t cluster_of(const hr_source *source, int64_t part)
{
    return hr_parquet_group_of(&((const parquet_source *)source)->table, part);
}

static int64_t rows_in(const hr_source *source, int64_t part)
{
    return source->first_index[part + 1] - source->first_index[part];
}

static int64_t expected_row_bytes(const parquet_source *self, int64_t part)
{
    return self->views.chosen->cache.layout->row_bytes[cluster_of(&self->source, part)];
}

static int64_t weigh(const hr_source *source, int64_t part)
{
    const parquet_source *self = (const parquet_source *)source;
    int64_t excess = atomic_load_explicit(&self->excess_row_bytes, memory_order_relaxed);
    if (excess < 0) return self->clusters.memory;
    int64_t row = expected_row_bytes(self, part) + excess + (int64_t)sizeof(hr_record);
    return rows_in(source, part) * row + BLOCK_OVERHEAD;
}

static hr_status load_together(hr_source *source, const int64_t *parts, hr_block *const *blocks,
                               size_t count, hr_error *err)
{
    parquet_source *self = (parquet_source *)source;
    int64_t bytes, rows = 0;
    hr_status rc = hr_parquet_load_blocks(&self->views, parts, blocks, count, &bytes, err);
    if (rc || !count) return rc;
    for (size_t i = 0; i < count; i++) {
        rows += rows_in(source, parts[i]);
        bytes -= rows_in(source, parts[i]) * expected_row_bytes(self, parts[i]);
    }
    atomic_store_explicit(&self->excess_row_bytes, HR_MAX(bytes, 0) / rows, memory_order_relaxed);
    return HR_OK;
}

static bool may_outgrow(const hr_parquet_table *table, const hr_tile_layout *layout)
{
    for (int i = 0; i < layout->count; i++)
        for (int64_t g = 0; layout->fields[i].is_ragged && g < table->group_count; g++) {
            hr_parquet_chunk chunk;
            if (hr_parquet_table_chunk(table, &table->groups[g], layout->fields[i].field, &chunk) &&
                chunk.column->conversion == HR_PARQUET_BYTES && chunk.info->has_dictionary &&
                chunk.info->value_bytes < 0)
                return true;
        }
    return false;
}

static bool keeps_lanes(const hr_source *source)
{
    return atomic_load(&((const parquet_source *)source)->views.decoder.bookmarks.keeps_all);
}

/* Only trying tells whether the pages of all lanes fit. Over a network, few large loads are better.
 */
static void try_to_keep_lanes(parquet_source *self)
{
    const hr_clusters *clusters = &self->clusters;
    hr_bookmarks *bookmarks = &self->views.decoder.bookmarks;
    bookmarks->memory = HR_MIN(self->share - clusters->memory / HR_SMALL_PASS_PART, BOOKMARK_BYTES);
    bool may_fit = clusters->keeps_place && clusters->work_bytes <= bookmarks->memory / 4;
    atomic_store(&bookmarks->keeps_all, self->is_read_by_turn && clusters->stretch > 1 && may_fit &&
                                            !hr_is_url(self->table.inputs.items->path));
}

static hr_status describe_loads(parquet_source *self, hr_error *err)
{
    hr_source *source = &self->source;
    hr_clusters *clusters = &self->clusters;
    const hr_tile_layout *layout = self->views.chosen->cache.layout;
    clusters->work_bytes =
        hr_tile_decoder_work_bytes(&self->views.decoder, layout, &clusters->keeps_place);
    /* Where a page alone breaks the limit, a smaller pass would only inflate it more often. */
    clusters->memory = HR_MIN(HR_MAX(self->share, clusters->work_bytes / 2), AHEAD_BYTES);
    atomic_store(&self->excess_row_bytes, may_outgrow(&self->table, layout) ? -1 : 0);
    if (source->running) try_to_keep_lanes(self);
    /* The passes of such a shuffle are larger than a cache. */
    self->views.decoder.tiles_wait = self->is_read_by_turn && clusters->stretch > 1;
    source->flat_places = NULL;
    if (layout->ragged_count) return HR_OK;
    hr_flat_place *places =
        hr_arena_calloc(&source->arena, (size_t)source->field_count, sizeof *places);
    if (!places) return hr_no_memory(err);
    for (const hr_tile_field *each = layout->fields; each < layout->fields + layout->count; each++)
        places[each->field] = (hr_flat_place){each->place, each->is_narrow};
    source->flat_places = places;
    return HR_OK;
}

static hr_status list_blocks(parquet_source *self, hr_error *err)
{
    hr_source *source = &self->source;
    const hr_parquet_table *table = &self->table;
    source->access = HR_BLOCKS;
    source->parts = table->first_part[table->group_count];
    int64_t *first = hr_arena_calloc(&source->arena, (size_t)source->parts + 1, sizeof *first);
    if (!first) return hr_no_memory(err);
    source->first_index = first;
    for (const hr_row_group *group = table->groups; group < table->groups + table->group_count;
         group++)
        for (int64_t row = 0; row < group->rows; row += group->block_rows)
            *first++ = group->first_index + row;
    *first = source->count;
    self->clusters = (hr_clusters){cluster_of, weigh, load_together, keeps_lanes, .stretch = 1};
    if (table->bytes > SMALL_BYTES) {
        self->clusters.stretch += (int64_t)(STRETCH_BYTES / table->bytes * (double)source->parts);
        self->views.decoder.page_memory.rule = hr_piece_for_page;
    }
    source->clusters = &self->clusters;
    return HR_OK;
}

/* ---- As an addressable source ---- */

static uint64_t identify(const hr_source *source, int64_t index)
{
    const hr_parquet_table *table = &((const parquet_source *)source)->table;
    const hr_row_group *group =
        &table->groups[hr_range_of(table->first_index, table->group_count, index)];
    return hr_parquet_row_id(group, index - group->first_index);
}

static hr_status read_by_index(hr_source *source, const hr_record *record, hr_sample *sample,
                               int slot, hr_error *err)
{
    parquet_source *self = (parquet_source *)source;
    return hr_parquet_media_read(&self->media, &self->views, record->offset, sample, slot, err);
}

/* ---- Either way ---- */

static hr_status choose_fields(hr_source *source, const bool *needed, hr_error *err)
{
    parquet_source *self = (parquet_source *)source;
    int64_t memory = self->is_read_by_turn ? self->share : self->views.memory;
    hr_status rc = hr_dataset_choose_fields(&self->table.dataset, needed, err);
    if (!rc) rc = hr_table_views_choose(&self->views, needed, memory, err);
    return rc || source->access == HR_ADDRESSABLE ? rc : describe_loads(self, err);
}

static void close_source(hr_source *source)
{
    parquet_source *self = (parquet_source *)source;
    hr_parquet_media_close(&self->media);
    hr_table_views_free(&self->views);
    hr_parquet_table_close(&self->table);
}

static hr_status examine(hr_source *source, int64_t file, hr_bytes head, hr_error *err)
{
    return hr_parquet_table_examine(&((parquet_source *)source)->table, file, head, err);
}

static hr_status open_source(hr_source *source, const hr_source_request *request, hr_error *err)
{
    static const hr_source_ops of_blocks = {.read = hr_parquet_read_record,
                                            .locate = locate,
                                            .load = load,
                                            .close = close_source,
                                            .set_attributes = set_attributes,
                                            .choose_fields = choose_fields};
    static const hr_source_ops addressable = {.read = read_by_index,
                                              .locate = locate,
                                              .close = close_source,
                                              .identify = identify,
                                              .set_attributes = set_attributes,
                                              .choose_fields = choose_fields};
    parquet_source *self = (parquet_source *)source;
    const hr_settings *settings = request->settings;
    source->ops = &of_blocks;
    source->keyed_by_offset = true;
    self->table.source = source;
    self->notes = settings->notes;
    hr_table_views_init(&self->views, &self->table, settings);
    hr_status rc = hr_parquet_table_open(&self->table, request, examine, err);
    if (!rc) rc = hr_parquet_media_open(&self->media, &self->table, err);
    if (rc) return rc;
    self->share = hr_budget_take(settings->budget, HR_BUDGET_SOURCE, CACHE_BYTES);
    self->is_read_by_turn = request->block_records || self->media.fields;
    self->is_read_by_index = request->index && request->block_records;
    self->views.memory = HR_MIN(self->share / ASIDE_PART, ORDERED_CACHE_BYTES);
    self->views.left_out = self->media.fields;
    rc = hr_table_views_choose(&self->views, NULL, self->views.memory, err);
    if (rc) return rc;
    if (self->media.fields) {
        source->ops = &addressable;
        source->access = HR_ADDRESSABLE;
        return HR_OK;
    }
    rc = list_blocks(self, err);
    return rc ? rc : describe_loads(self, err);
}

/* Text may start with those four letters too, but not with the Thrift struct that follows them. */
static hr_match sniff(const hr_candidate *file)
{
    hr_bytes head = file->head;
    bool has_magic = hr_starts_with(head, HR_PARQUET_MAGIC, 4) ||
                     hr_starts_with(head, HR_PARQUET_ENCRYPTED_MAGIC, 4);
    for (size_t i = 4; has_magic && i < HR_MIN(head.size, 16); i++)
        if (head.data[i] < '\t' || (head.data[i] > '\r' && head.data[i] < ' '))
            return HR_MATCH_MAGIC;
    return HR_MATCH_NONE;
}

static const hr_option options[] = {
    HR_DATASET_OPTIONS(parquet_source, table.dataset),
    {0},
};

const hr_format hr_format_parquet = {
    .name = "parquet",
    .help = "Rows of Parquet files, with a field for each column",
    .options = options,
    .source_size = sizeof(parquet_source),
    .extensions = "parquet|parq|pq",
    .holds_records = true,
    .sniff = sniff,
    .is_by_product = hr_dataset_is_by_product,
    .precedence = HR_PRECEDENCE_LOW,
    .stands_in_for = "arrow",
    /* Frozen: the first release's Python passed over these. */
    .described_by = "md|json|crc|yaml",
    .open = open_source,
};
