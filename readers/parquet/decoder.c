/* A sweep takes some of the fields through all tiles of a call, and holds a page and a dictionary
 * for each. One sweep is fastest, since it writes each tile once. A wide table takes several. */
#include "readers/parquet/decoder.h"

#include "io/files/url.h"
#include "readers/parquet/field_reader.h"

#define MOST_PAGE_BYTES ((int64_t)64 << 20)
/* Under a limit, the pages of one call get this part of it. */
#define PAGES_PART 8
/* Writers end a page or a dictionary at about this size, but look only every so many rows. */
#define USUAL_PAGE_BYTES (1 << 20)
#define ROWS_BETWEEN_LOOKS 1024

struct hr_tile_worker {
    hr_tile_worker *next;
    const hr_row_group *group; /* of its last call */
    hr_parquet_scratch scratch;
    const uint8_t **columns;   /* room for one of each field */
    hr_field_reader readers[]; /* by field */
};

typedef struct call {
    hr_tile_decoder *decoder;
    hr_tile_worker *worker;
    const hr_row_group *group;
    hr_tile **tiles;
    size_t count;
} call;

typedef struct sweep {
    const hr_tile_field *first, *end;
    int64_t bytes;
} sweep;

void hr_tile_decoder_init(hr_tile_decoder *decoder, const hr_parquet_table *table,
                          const hr_settings *settings)
{
    int64_t limit = settings->budget ? settings->budget->limit : 0;
    *decoder = (hr_tile_decoder){.table = table,
                                 .cpu = settings->cpu,
                                 .interleave = hr_interleave_select(settings->cpu),
                                 .allocator = limit ? &hr_frugal_allocator : NULL,
                                 .page_bytes = limit ? HR_MIN(limit / PAGES_PART, MOST_PAGE_BYTES)
                                                     : MOST_PAGE_BYTES};
    hr_tile_memory_init(&decoder->memory, decoder->allocator);
    pthread_mutex_init(&decoder->lock, NULL);
}

static void close_readers(const hr_tile_decoder *decoder, hr_tile_worker *worker)
{
    for (int f = 0; f < decoder->table->source->field_count; f++)
        hr_field_reader_close(&worker->readers[f]);
}

void hr_tile_decoder_keep(hr_tile_decoder *decoder, const bool *fields)
{
    for (hr_tile_worker *worker = decoder->idle; worker; worker = worker->next) {
        for (int f = 0; f < decoder->table->source->field_count; f++)
            if (!fields[f]) hr_field_reader_close(&worker->readers[f]);
        hr_buf_free(&worker->scratch.stored);
    }
}

void hr_tile_decoder_free(hr_tile_decoder *decoder)
{
    while (decoder->idle) {
        hr_tile_worker *worker = decoder->idle;
        decoder->idle = worker->next;
        close_readers(decoder, worker);
        hr_parquet_scratch_free(&worker->scratch);
        hr_free(worker);
    }
    hr_tile_memory_free(&decoder->memory);
    pthread_mutex_destroy(&decoder->lock);
}

static hr_tile_worker *create_worker(const hr_tile_decoder *decoder)
{
    int fields = decoder->table->source->field_count;
    size_t each = sizeof(hr_field_reader) + sizeof(uint8_t *);
    hr_tile_worker *worker = hr_calloc(1, sizeof *worker + (size_t)fields * each);
    if (!worker) return NULL;
    worker->columns = (void *)(worker->readers + fields);
    worker->scratch.cpu = decoder->cpu;
    worker->scratch.stored.allocator = decoder->allocator;
    for (int f = 0; f < fields; f++)
        worker->readers[f] =
            (hr_field_reader){.table = decoder->table, .field = f, .allocator = decoder->allocator};
    return worker;
}

/* One that was last in that group has its dictionaries. */
static hr_tile_worker *take_worker(hr_tile_decoder *decoder, const hr_row_group *group)
{
    pthread_mutex_lock(&decoder->lock);
    hr_tile_worker **link = &decoder->idle;
    while (*link && (*link)->group != group) link = &(*link)->next;
    if (!*link) link = &decoder->idle;
    hr_tile_worker *worker = *link;
    if (worker) *link = worker->next;
    pthread_mutex_unlock(&decoder->lock);
    return worker ? worker : create_worker(decoder);
}

static void give_back(hr_tile_decoder *decoder, hr_tile_worker *worker, const hr_row_group *group)
{
    worker->group = group;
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
static void write_rows(const call *job, sweep fields, hr_tile *tile)
{
    const uint8_t **columns = job->worker->columns;
    for (const hr_tile_field *first = fields.first; first < fields.end;) {
        size_t count = 0;
        for (; first + count < fields.end; count++) {
            if (first[count].is_ragged || first[count].unit != first->unit) break;
            columns[count] = job->worker->readers[first[count].field].rows.values.data;
        }
        if (count)
            job->decoder->interleave(tile->values + first->place, tile->layout->stride, columns,
                                     count, first->unit, (size_t)tile->rows.count);
        first += HR_MAX(count, 1);
    }
}

static hr_status fill_tile(const call *job, sweep fields, hr_tile *tile, hr_error *err)
{
    for (const hr_tile_field *field = fields.first; field < fields.end; field++) {
        hr_field_reader *reader = &job->worker->readers[field->field];
        hr_status rc =
            hr_field_reader_read(reader, job->group, tile, field, &job->worker->scratch, err);
        if (rc) return rc;
        if (field->is_ragged && !hr_tile_store_ragged(tile, field, &reader->rows))
            return hr_no_memory(err);
    }
    write_rows(job, fields, tile);
    return HR_OK;
}

static hr_status run_sweep(const call *job, sweep fields, hr_error *err)
{
    hr_tile_worker *worker = job->worker;
    bool is_remote = hr_is_url(job->decoder->table->inputs.items[job->group->file].path);
    hr_status rc = HR_OK;
    for (const hr_tile_field *field = fields.first; is_remote && field < fields.end && !rc; field++)
        rc = hr_field_reader_expect(&worker->readers[field->field], job->group, job->tiles,
                                    job->count, &worker->scratch, err);
    for (size_t i = 0; i < job->count && !rc; i++) rc = fill_tile(job, fields, job->tiles[i], err);
    return rc;
}

static hr_status run_sweeps(call *job, const hr_tile_layout *layout, hr_error *err)
{
    job->worker = take_worker(job->decoder, job->group);
    if (!job->worker) return hr_no_memory(err);
    const hr_tile_field *end = layout->fields + layout->count;
    hr_status rc = HR_OK;
    for (sweep each = {.end = layout->fields}; each.end < end && !rc;) {
        each = next_sweep(job->decoder, layout, job->group, each.end);
        if (each.end - each.first < layout->count) close_readers(job->decoder, job->worker);
        rc = run_sweep(job, each, err);
    }
    give_back(job->decoder, job->worker, job->group);
    /* Only a read tells whether a mapped file has been written to meanwhile. */
    hr_file *file = job->decoder->table->inputs.items[job->group->file].file;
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

hr_status hr_tile_decoder_decode(hr_tile_decoder *decoder, const hr_tile_layout *layout,
                                 const hr_row_group *group, const hr_row_range *ranges,
                                 size_t count, hr_tile **tiles, hr_error *err)
{
    call job = {.decoder = decoder, .group = group, .tiles = tiles};
    for (; job.count < count; job.count++) {
        tiles[job.count] =
            hr_tile_create(layout, group, ranges[job.count], &decoder->memory.allocator);
        if (!tiles[job.count]) break;
    }
    const hr_error *problem = hr_row_group_problem(decoder->table, group);
    hr_error why;
    hr_status rc;
    if (job.count < count)
        rc = hr_no_memory(&why);
    else
        rc = problem ? spoil_all(&job, problem, &why) : run_sweeps(&job, layout, &why);
    if (!rc) return HR_OK;
    for (size_t i = 0; i < job.count; i++) hr_tile_release(tiles[i]);
    return hr_error_copy(err, &why);
}
