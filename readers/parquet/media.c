/* Where the values of a page lie is found when one of them is first asked for, and then kept.
 * Threads may race to find the same, and all but one drop their result. */
#include "readers/parquet/media.h"

#include "core/base/search.h"
#include "core/step/missing.h"
#include "readers/parquet/file/places.h"

/* Frozen: these decide whether the default shuffle is the global one. A smaller value is not worth
 * a read of its own, and the other fields, which are decoded, may be this part of the table. */
#define LEAST_MEAN_BYTES 4096
#define OTHERS_PART 8
/* Each length in a page says where the next one lies. Over a network, a page of up to this size
 * comes sooner as a whole. */
#define MOST_EXPECTED_BYTES (4 << 20)

typedef struct chunk_places {
    const hr_buf *starts; /* NULL if no value of it can be read alone */
    hr_buf dictionary;
    size_t page_count;
    /* Of hr_parquet_place. NULL until found, and empty if its values must be decoded after all. */
    _Atomic(hr_buf *) pages[];
} chunk_places;

struct hr_media_field {
    int field;
    const hr_tile_layout *layout;    /* of this field alone */
    _Atomic(chunk_places *) *chunks; /* by group */
};

static bool lies_whole(const hr_parquet_chunk *chunk)
{
    return chunk->column->type == HR_PARQUET_BYTE_ARRAY && !chunk->column->max_repetition &&
           chunk->info->codec == HR_PARQUET_UNCOMPRESSED;
}

/* 0 unless it is such a field. */
static double media_bytes(const hr_parquet_table *table, int field)
{
    if (!hr_field_is_bytes(&table->source->fields[field])) return 0;
    double bytes = 0;
    for (const hr_row_group *group = table->groups; group < table->groups + table->group_count;
         group++) {
        hr_parquet_chunk chunk;
        if (hr_parquet_table_chunk(table, group, field, &chunk) && !lies_whole(&chunk)) return 0;
        bytes += (double)hr_parquet_table_field_bytes(table, group, field) * (double)group->rows;
    }
    return bytes >= LEAST_MEAN_BYTES * (double)table->source->count ? bytes : 0;
}

static bool add_field(hr_parquet_media *media, int field)
{
    const hr_parquet_table *table = media->table;
    hr_arena *arena = &table->source->arena;
    hr_media_field added = {.field = field};
    bool *alone = hr_arena_calloc(arena, (size_t)table->source->field_count, sizeof *alone);
    if (!alone) return false;
    alone[field] = true;
    added.layout = hr_tile_layout_create(table, alone);
    added.chunks = hr_arena_calloc(arena, (size_t)table->group_count, sizeof *added.chunks);
    if (!added.layout || !added.chunks) return false;
    media->items[media->count++] = added;
    return true;
}

hr_status hr_parquet_media_open(hr_parquet_media *media, const hr_parquet_table *table,
                                hr_error *err)
{
    hr_source *source = table->source;
    bool *fields = hr_arena_calloc(&source->arena, (size_t)source->field_count, sizeof *fields);
    if (!fields) return hr_no_memory(err);
    double bytes = 0;
    size_t count = 0;
    for (int f = 0; f < source->field_count; f++) {
        double own = media_bytes(table, f);
        fields[f] = own > 0;
        count += fields[f];
        bytes += own;
    }
    if (!count || table->bytes - bytes > table->bytes / OTHERS_PART) return HR_OK;
    media->table = table;
    media->fields = fields;
    media->items = hr_arena_calloc(&source->arena, count, sizeof *media->items);
    if (!media->items) return hr_no_memory(err);
    for (int f = 0; f < source->field_count; f++)
        if (fields[f] && !add_field(media, f)) return hr_no_memory(err);
    return HR_OK;
}

static void free_page(hr_buf *places)
{
    if (places) hr_buf_free(places);
    hr_free(places);
}

static void free_chunk(chunk_places *places)
{
    if (!places) return;
    for (size_t page = 0; page < places->page_count; page++)
        free_page(atomic_load(&places->pages[page]));
    hr_buf_free(&places->dictionary);
    hr_free(places);
}

void hr_parquet_media_close(hr_parquet_media *media)
{
    for (int i = 0; i < media->count; i++)
        for (int64_t g = 0; g < media->table->group_count; g++)
            free_chunk(atomic_load(&media->items[i].chunks[g]));
}

/* One value that is asked for. */
typedef struct lookup {
    const hr_parquet_table *table;
    hr_table_views *views;
    const hr_media_field *of;
    const hr_row_group *group;
    int64_t row;
    hr_parquet_chunk chunk;
    hr_parquet_scratch scratch;
} lookup;

/* Decoding reads other encodings, and says what is wrong with a damaged page. */
static bool needs_decoding(hr_status rc)
{
    return rc == HR_END || rc == HR_EDATA;
}

static hr_status survey_chunk(lookup *job, chunk_places **made, hr_error *err)
{
    const hr_buf *starts;
    hr_status rc =
        hr_parquet_table_pages(job->table, job->group, job->of->field, &job->scratch, &starts, err);
    if (rc) return rc;
    size_t pages = HR_BUF_COUNT(*starts, hr_parquet_page_start);
    chunk_places *places = *made = hr_calloc(1, sizeof *places + pages * sizeof *places->pages);
    if (!places) return hr_no_memory(err);
    places->page_count = pages;
    rc = hr_parquet_find_dictionary_places(&job->chunk, &job->scratch, &places->dictionary, err);
    if (!rc && pages) places->starts = starts;
    return needs_decoding(rc) ? HR_OK : rc;
}

static hr_status find_chunk(lookup *job, chunk_places **places, hr_error *err)
{
    _Atomic(chunk_places *) *kept = &job->of->chunks[job->group - job->table->groups];
    *places = atomic_load(kept);
    if (*places) return HR_OK;
    chunk_places *made = NULL;
    hr_status rc = survey_chunk(job, &made, err);
    if (!rc && atomic_compare_exchange_strong(kept, places, made))
        *places = made;
    else
        free_chunk(made);
    return rc;
}

static hr_status find_page(lookup *job, chunk_places *chunk, const hr_parquet_page_start *start,
                           hr_buf **places, hr_error *err)
{
    _Atomic(hr_buf *) *kept =
        &chunk->pages[start - HR_BUF_ITEMS(*chunk->starts, hr_parquet_page_start)];
    *places = atomic_load(kept);
    if (*places) return HR_OK;
    hr_buf *made = hr_calloc(1, sizeof *made);
    if (!made) return hr_no_memory(err);
    int64_t size = start[1].offset - start->offset;
    if (size <= MOST_EXPECTED_BYTES) hr_file_expect(job->chunk.file, start->offset, size);
    hr_status rc =
        hr_parquet_find_places(&job->chunk, start, &chunk->dictionary, &job->scratch, made, err);
    if (needs_decoding(rc)) {
        hr_buf_free(made);
        rc = HR_OK;
    }
    if (!rc && atomic_compare_exchange_strong(kept, places, made))
        *places = made;
    else
        free_page(made);
    return rc;
}

/* Leaves `*place` NULL if the value must be decoded. */
static hr_status find_place(lookup *job, const hr_parquet_place **place, hr_error *err)
{
    if (!hr_parquet_table_chunk(job->table, job->group, job->of->field, &job->chunk)) return HR_OK;
    chunk_places *chunk;
    hr_status rc = find_chunk(job, &chunk, err);
    if (rc || !chunk->starts) return rc;
    const hr_parquet_page_start *start = hr_parquet_page_of(chunk->starts, job->row);
    hr_buf *places;
    rc = find_page(job, chunk, start, &places, err);
    size_t number = (size_t)(job->row - start->row);
    if (!rc && number < HR_BUF_COUNT(*places, hr_parquet_place))
        *place = HR_BUF_ITEMS(*places, hr_parquet_place) + number;
    return rc;
}

/* The sample gets copies, and the tile is released. */
static hr_status take_row(const lookup *job, hr_tile *tile, hr_sample *sample, int slot,
                          hr_error *err)
{
    hr_status rc =
        hr_tile_read(tile, job->table->source, job->row - tile->rows.first, sample, slot, err);
    for (int i = 0; i < tile->layout->count && !rc; i++) {
        int own_slot = slot + tile->layout->fields[i].field;
        if (hr_sample_lacks_integer(sample, own_slot)) continue;
        hr_value *value = &sample->values[own_slot];
        void *copy = hr_sample_scratch(sample, value->size);
        if (copy)
            value->data = memcpy(copy, value->data, value->size);
        else
            rc = hr_no_memory(err);
    }
    hr_tile_release(tile);
    return rc;
}

static hr_status fetch(const lookup *job, const hr_parquet_place *place, hr_sample *sample,
                       int slot, hr_error *err)
{
    const hr_source *source = job->table->source;
    int64_t size = place->size;
    if (size > source->max_record_bytes) return hr_refuse_long_row(source, err);
    const uint8_t *memory = hr_file_memory(job->chunk.file);
    if (memory) {
        hr_sample_view_bytes(sample, slot, memory + place->offset, place->size);
        return HR_OK;
    }
    void *into = hr_sample_output(sample, slot, &size);
    if (!into) return hr_no_memory(err);
    return hr_file_read(job->chunk.file, place->offset, into, place->size, err);
}

static hr_status read_value(lookup *job, hr_sample *sample, int slot, hr_error *err)
{
    const hr_parquet_place *place = NULL;
    hr_status rc = find_place(job, &place, err);
    if (rc) return rc;
    if (place) return fetch(job, place, sample, slot + job->of->field, err);
    hr_tile *tile;
    rc = hr_tile_decoder_decode(&job->views->decoder, job->of->layout, job->group,
                                &(hr_row_range){job->row, 1}, 1, &tile, err);
    return rc ? rc : take_row(job, tile, sample, slot, err);
}

hr_status hr_parquet_media_read(const hr_parquet_media *media, hr_table_views *views, int64_t index,
                                hr_sample *sample, int slot, hr_error *err)
{
    const hr_parquet_table *table = media->table;
    int64_t number = hr_range_of(table->first_index, table->group_count, index);
    const hr_row_group *group = &table->groups[number];
    lookup job = {
        .table = table, .views = views, .group = group, .row = index - group->first_index};
    const bool *wanted = sample->wanted ? sample->wanted + slot : NULL;
    hr_tile *tile;
    hr_status rc =
        hr_table_views_find(views, wanted, number, job.row / group->block_rows, &tile, err);
    if (!rc) rc = take_row(&job, tile, sample, slot, err);
    if (!wanted) wanted = table->dataset.needed;
    for (job.of = media->items; job.of < media->items + media->count && !rc; job.of++)
        if (!wanted || wanted[job.of->field]) rc = read_value(&job, sample, slot, err);
    hr_parquet_scratch_free(&job.scratch);
    return rc;
}
