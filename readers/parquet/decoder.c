/* A sweep takes some of the fields through all tiles of a call, and holds a page and a dictionary
 * for each. One sweep is fastest, since it writes each tile once. A wide table takes several. */
#include "readers/parquet/decoder.h"

#include "io/files/url.h"

#define MOST_PAGE_BYTES ((int64_t)64 << 20)
/* In huge pages, and only without a limit, since those that are freed stay with the source. */
#define MOST_KEPT_PAGE_BYTES ((size_t)128 << 20)
/* Under a limit, the pages of one call get this part of it. */
#define PAGES_PART 8
/* A page is held several times over: as stored, inflated, and as rows. */
#define OUTSIZED_PART 4
#define LEAST_OUTSIZED_BYTES (16 << 20)
/* Writers end a page or a dictionary at about this size, but look only every so many rows. */
#define USUAL_PAGE_BYTES (1 << 20)
#define ROWS_BETWEEN_LOOKS 1024
/* A remote file is told of so many tiles ahead, again after half of them. */
#define EXPECTED_TILES 32
/* Rows are stowed so many at a time, which fill whole cache lines, if they have up to these bytes.
 */
#define STOWED_ROWS 64
#define MOST_STOWED_STRIDE 1024
/* The first of so many tiles have left the caches by the time that the last are made. */
#define LEAST_STOWED_TILES 32

struct hr_tile_worker {
    hr_tile_worker *next;
    hr_field_workspace work;
    const uint8_t **columns; /* these two have room for one of each field */
    hr_gathered rows[];
};

/* Tiles that are read from one bookmark. */
typedef struct call {
    hr_tile_decoder *decoder;
    hr_tile_worker *worker;
    hr_bookmark *mark;
    const hr_row_group *group;
    hr_tile **tiles;
    size_t count;
    bool stows;
} call;

typedef struct sweep {
    const hr_tile_field *first, *end;
    int64_t bytes;
} sweep;

void hr_tile_decoder_init(hr_tile_decoder *decoder, const hr_parquet_table *table,
                          const hr_settings *settings)
{
    int64_t limit = settings->budget ? settings->budget->limit : 0;
    const hr_allocator *allocator = limit ? &hr_frugal_allocator : NULL;
    *decoder = (hr_tile_decoder){.table = table,
                                 .cpu = settings->cpu,
                                 .interleave = hr_interleave_select(settings->cpu),
                                 .stow = hr_stow_select(settings->cpu),
                                 .page_bytes = limit ? HR_MIN(limit / PAGES_PART, MOST_PAGE_BYTES)
                                                     : MOST_PAGE_BYTES};
    decoder->notes = settings->notes;
    decoder->outsized_bytes =
        limit ? (size_t)HR_MAX(limit / OUTSIZED_PART, LEAST_OUTSIZED_BYTES) : SIZE_MAX;
    hr_piece_memory_init(&decoder->tile_memory, limit ? hr_piece_for_tile : hr_piece_for_any_tile,
                         SIZE_MAX, allocator);
    hr_piece_memory_init(&decoder->page_memory, NULL, limit ? 0 : MOST_KEPT_PAGE_BYTES, allocator);
    hr_bookmarks_init(&decoder->bookmarks, table, &decoder->page_memory.allocator);
    pthread_mutex_init(&decoder->lock, NULL);
}

static void free_workers(hr_tile_decoder *decoder)
{
    while (decoder->idle) {
        hr_tile_worker *worker = decoder->idle;
        decoder->idle = worker->next;
        for (int f = 0; f < decoder->table->source->field_count; f++)
            hr_gathered_free(&worker->rows[f]);
        hr_gathered_free(&worker->work.stored);
        hr_parquet_scratch_free(&worker->work.scratch);
        hr_free(worker);
    }
}

void hr_tile_decoder_keep(hr_tile_decoder *decoder, const bool *fields)
{
    hr_bookmarks_keep_fields(&decoder->bookmarks, fields);
    free_workers(decoder);
}

void hr_tile_decoder_free(hr_tile_decoder *decoder)
{
    free_workers(decoder);
    hr_bookmarks_free(&decoder->bookmarks);
    hr_piece_memory_free(&decoder->tile_memory);
    hr_piece_memory_free(&decoder->page_memory);
    pthread_mutex_destroy(&decoder->lock);
}

static hr_tile_worker *create_worker(hr_tile_decoder *decoder)
{
    size_t fields = (size_t)decoder->table->source->field_count;
    hr_tile_worker *worker =
        hr_calloc(1, sizeof *worker + fields * (sizeof(hr_gathered) + sizeof(uint8_t *)));
    if (!worker) return NULL;
    hr_dictionaries *dictionaries = &decoder->bookmarks.dictionaries;
    worker->columns = (void *)(worker->rows + fields);
    worker->work = (hr_field_workspace){
        .table = decoder->table,
        .dictionaries = dictionaries,
        .scratch = {.cpu = decoder->cpu, .stored.allocator = dictionaries->allocator},
        .stored.values.allocator = dictionaries->allocator,
        .rows = worker->rows};
    return worker;
}

static hr_tile_worker *take_worker(hr_tile_decoder *decoder)
{
    pthread_mutex_lock(&decoder->lock);
    hr_tile_worker *worker = decoder->idle;
    if (worker) decoder->idle = worker->next;
    pthread_mutex_unlock(&decoder->lock);
    return worker ? worker : create_worker(decoder);
}

static void give_back(hr_tile_decoder *decoder, hr_tile_worker *worker)
{
    pthread_mutex_lock(&decoder->lock);
    worker->next = decoder->idle;
    decoder->idle = worker;
    pthread_mutex_unlock(&decoder->lock);
}

/* A guess, since the footer does not tell the sizes of pages. */
static int64_t page_bytes_of(const hr_parquet_table *table, const hr_row_group *group, int field)
{
    hr_parquet_chunk chunk;
    if (!hr_parquet_table_chunk(table, group, field, &chunk)) return 0;
    int64_t whole = HR_MIN(HR_MAX(chunk.info->uncompressed_size, 0), (int64_t)1 << 40);
    int64_t page = USUAL_PAGE_BYTES + whole / group->rows * ROWS_BETWEEN_LOOKS;
    return HR_MIN(whole, chunk.info->has_dictionary ? 2 * page : page);
}

/* The fields from `first` on whose pages fit together. A huge page is needed in any case, so small
 * ones may come with it. */
static sweep next_sweep(const hr_tile_decoder *decoder, const hr_tile_layout *layout,
                        const hr_row_group *group, const hr_tile_field *first)
{
    sweep next = {first, first, 0};
    for (int64_t largest = 0; next.end < layout->fields + layout->count; next.end++) {
        int64_t bytes = page_bytes_of(decoder->table, group, next.end->field);
        largest = HR_MAX(largest, bytes);
        if (next.bytes + bytes - largest > decoder->page_bytes) break;
        next.bytes += bytes;
    }
    return next;
}

int64_t hr_tile_decoder_work_bytes(const hr_tile_decoder *decoder, const hr_tile_layout *layout,
                                   bool *keeps_place)
{
    const hr_parquet_table *table = decoder->table;
    const hr_tile_field *end = layout->fields + layout->count;
    int64_t most = 0;
    *keeps_place = true;
    for (int64_t g = 0; g < table->group_count; g++)
        for (sweep each = {.end = layout->fields}; each.end < end;) {
            each = next_sweep(decoder, layout, &table->groups[g], each.end);
            most = HR_MAX(most, each.bytes);
            if (each.end < end) *keeps_place = false;
        }
    return most;
}

/* Neighbouring fields of one size are turned into rows together. */
static void make_rows(const call *job, sweep fields, size_t stride, hr_row_range rows, uint8_t *to)
{
    const uint8_t **columns = job->worker->columns;
    for (const hr_tile_field *first = fields.first; first < fields.end;) {
        size_t count = 0, skipped = (size_t)rows.first * first->unit;
        for (; first + count < fields.end; count++) {
            if (first[count].is_ragged || first[count].unit != first->unit) break;
            columns[count] = job->worker->rows[first[count].field].values.data;
            if (skipped) columns[count] += skipped;
        }
        if (count)
            job->decoder->interleave(to + first->place, stride, columns, count, first->unit,
                                     (size_t)rows.count);
        first += HR_MAX(count, 1);
    }
}

static void write_rows(const call *job, sweep fields, hr_tile *tile)
{
    size_t stride = tile->layout->stride;
    if (!job->stows || stride > MOST_STOWED_STRIDE ||
        fields.end - fields.first < tile->layout->count) {
        make_rows(job, fields, stride, (hr_row_range){0, tile->rows.count}, tile->values);
        return;
    }
    _Alignas(64) uint8_t made[STOWED_ROWS * MOST_STOWED_STRIDE];
    for (int64_t first = 0; first < tile->rows.count; first += STOWED_ROWS) {
        hr_row_range rows = {first, HR_MIN(STOWED_ROWS, tile->rows.count - first)};
        make_rows(job, fields, stride, rows, made);
        job->decoder->stow(tile->values + (size_t)first * stride, made,
                           (size_t)rows.count * stride);
    }
    hr_stow_finish();
}

static void note_outsized(const call *job, int field)
{
    const hr_tile_decoder *decoder = job->decoder;
    const hr_field_reader *reader = &job->mark->readers[field];
    size_t bytes = job->worker->rows[field].values.size;
    if (reader->cursor) bytes = HR_MAX(bytes, hr_parquet_cursor_bytes(reader->cursor));
    if (reader->dictionary) bytes = HR_MAX(bytes, reader->dictionary->content.values.size);
    if (bytes <= decoder->outsized_bytes) return;
    hr_note(
        decoder->notes,
        "%s: column '%s' takes over %zu MiB for one page, dictionary or block of rows. "
        "Those are held whole, so memory_limit may not be kept; raise it, or write the file with "
        "smaller pages and no dictionary for that column",
        decoder->table->inputs.items[job->group->file].path,
        decoder->table->source->fields[field].name, decoder->outsized_bytes >> 20);
}

static hr_status fill_tile(const call *job, sweep fields, hr_tile *tile, hr_error *err)
{
    hr_tile_worker *worker = job->worker;
    for (const hr_tile_field *field = fields.first; field < fields.end; field++) {
        hr_field_reader *reader = &job->mark->readers[field->field];
        if (job->decoder->tiles_wait && tile == job->tiles[0])
            hr_field_reader_warm(reader, job->group, (int64_t)job->count * tile->rows.count);
        hr_status rc = hr_field_reader_read(reader, &worker->work, field, job->group, tile, err);
        if (rc) return rc;
        if (job->decoder->outsized_bytes < SIZE_MAX) note_outsized(job, field->field);
    }
    write_rows(job, fields, tile);
    return HR_OK;
}

static hr_status expect_tiles(const call *job, sweep fields, size_t first, hr_error *err)
{
    hr_status rc = HR_OK;
    for (const hr_tile_field *field = fields.first; field < fields.end && !rc; field++)
        rc = hr_field_reader_expect(&job->mark->readers[field->field], &job->worker->work,
                                    field->field, job->group, job->tiles + first,
                                    HR_MIN(job->count - first, EXPECTED_TILES), err);
    return rc;
}

static hr_status run_sweep(const call *job, sweep fields, hr_error *err)
{
    bool is_remote = hr_is_url(job->decoder->table->inputs.items[job->group->file].path);
    hr_status rc = HR_OK;
    for (size_t i = 0; i < job->count && !rc; i++) {
        if (is_remote && i % (EXPECTED_TILES / 2) == 0) rc = expect_tiles(job, fields, i, err);
        if (!rc) rc = fill_tile(job, fields, job->tiles[i], err);
    }
    return rc;
}

static int64_t end_of(const hr_tile *tile)
{
    return tile->rows.first + tile->rows.count;
}

static hr_status run_sweeps(call job, const hr_tile_layout *layout, hr_error *err)
{
    hr_bookmarks *bookmarks = &job.decoder->bookmarks;
    job.mark = hr_bookmarks_take(bookmarks, job.group, job.tiles[0]->rows.first);
    if (!job.mark) return hr_no_memory(err);
    const hr_tile_field *end = layout->fields + layout->count;
    hr_status rc = HR_OK;
    for (sweep each = {.end = layout->fields}; each.end < end && !rc;) {
        each = next_sweep(job.decoder, layout, job.group, each.end);
        if (each.end - each.first < layout->count) hr_bookmark_empty(bookmarks, job.mark);
        rc = run_sweep(&job, each, err);
    }
    hr_bookmarks_give_back(bookmarks, job.mark, job.group, end_of(job.tiles[job.count - 1]));
    return rc;
}

/* Tiles that have most of a group's rows hold little more by keeping its dictionaries. Under a
 * limit even that is too much, as it is not counted. */
static bool may_keep_pages(const call *all)
{
    int64_t rows = 0;
    for (size_t i = 0; i < all->count; i++) rows += all->tiles[i]->rows.count;
    return all->decoder->outsized_bytes == SIZE_MAX && 2 * rows >= all->group->rows;
}

/* Where each place keeps a bookmark, a gap between tiles starts another place. */
static hr_status fill_tiles(call all, const hr_tile_layout *layout, hr_error *err)
{
    hr_tile_decoder *decoder = all.decoder;
    all.worker = take_worker(decoder);
    if (!all.worker) return hr_no_memory(err);
    all.worker->work.keeps_pages = may_keep_pages(&all);
    hr_status rc = HR_OK;
    for (call some = all; some.tiles < all.tiles + all.count && !rc; some.tiles += some.count) {
        size_t left = (size_t)(all.tiles + all.count - some.tiles);
        some.count = atomic_load(&decoder->bookmarks.keeps_all) ? 1 : left;
        while (some.count < left &&
               some.tiles[some.count]->rows.first == end_of(some.tiles[some.count - 1]))
            some.count++;
        rc = run_sweeps(some, layout, err);
    }
    give_back(decoder, all.worker);
    /* Only a read tells whether a mapped file has been written to meanwhile. */
    hr_file *file = decoder->table->inputs.items[all.group->file].file;
    return rc || !hr_file_memory(file) ? rc : hr_file_read(file, 0, &(uint8_t){0}, 1, err);
}

static hr_status spoil_all(const call *job, const hr_error *problem, hr_error *err)
{
    for (size_t i = 0; i < job->count; i++) {
        const hr_error *reason = hr_tile_keep_reason(job->tiles[i], problem);
        if (!reason) return hr_no_memory(err);
        hr_tile_spoil(job->tiles[i], (hr_row_range){0, job->tiles[i]->rows.count}, reason);
    }
    return HR_OK;
}

bool hr_tile_decoder_stows(const hr_tile_decoder *decoder, size_t count)
{
    return decoder->tiles_wait || count >= LEAST_STOWED_TILES;
}

hr_status hr_tile_decoder_decode(hr_tile_decoder *decoder, const hr_tile_layout *layout,
                                 const hr_row_group *group, const hr_row_range *ranges,
                                 size_t count, hr_tile **tiles, hr_error *err)
{
    call job = {.decoder = decoder,
                .group = group,
                .tiles = tiles,
                .stows = hr_tile_decoder_stows(decoder, count)};
    for (; job.count < count; job.count++) {
        tiles[job.count] =
            hr_tile_create(layout, group, ranges[job.count], &decoder->tile_memory.allocator);
        if (!tiles[job.count]) break;
    }
    const hr_error *problem = hr_row_group_problem(decoder->table, group);
    hr_error too_long, why;
    if (!problem && layout->is_too_long) {
        (void)hr_refuse_long_row(decoder->table->source, &too_long);
        problem = &too_long;
    }
    hr_status rc;
    if (job.count < count)
        rc = hr_no_memory(&why);
    else
        rc = problem ? spoil_all(&job, problem, &why) : fill_tiles(job, layout, &why);
    if (!rc) return HR_OK;
    for (size_t i = 0; i < job.count; i++) hr_tile_release(tiles[i]);
    return hr_error_copy(err, &why);
}
