/* hr_index_jpegs(): one pass over a source, whose JPEGs are scanned on the pool. */
#include <headrace/index.h>

#include "core/options/options.h"
#include "core/threads/pool.h"
#include "io/files/cache_folder.h"
#include "parsers/image/jpeg/baseline.h"
#include "parsers/image/jpeg/index_file.h"
#include "pipeline/chain/chain.h"
#include "pipeline/open/jpeg_index.h"
#include "pipeline/options/reader_options.h"
#include "pipeline/options/resolve.h"

#define JPEGS_PER_SEAT 8

typedef struct item {
    hr_bytes file;
    hr_arena arena;
    uint64_t hash;
    hr_seek_index index; /* with a count of 0 if it has none */
} item;

typedef struct indexer {
    hr_arena arena;
    hr_cpu_flags cpu;
    hr_pool *pool;
    hr_reader *reader;
    hr_index_writer writer;
    item *items;
    int64_t item_count, waiting;
    hr_index_progress progress;
} indexer;

static hr_status chain_before_decoder(const char *chain, hr_arena *arena, const char **before,
                                      hr_error *err)
{
    hr_spec spec;
    hr_status rc = hr_chain_parse(NULL, chain, arena, &spec, err);
    const hr_call *decoder = rc ? NULL : hr_first_jpeg_decoder(spec);
    *before = chain;
    if (!decoder) return rc;
    const char *bar = memrchr(chain, '|', (size_t)decoder->column - 1);
    *before = hr_arena_strndup(arena, chain, bar ? (size_t)(bar - chain) : 0);
    return *before ? HR_OK : hr_no_memory(err);
}

static hr_status open_reader(indexer *job, const hr_reader_options *given, hr_error *err)
{
    job->pool = given->context ? hr_pool_retain(given->context)
                               : hr_context_create((int)given->threads, err);
    if (!job->pool) return HR_ENOMEM;
    job->item_count = JPEGS_PER_SEAT * hr_pool_seats(job->pool);
    job->items = hr_arena_calloc(&job->arena, (size_t)job->item_count, sizeof *job->items);
    if (!job->items) return hr_no_memory(err);
    hr_error why;
    hr_reader_options options = {.struct_size = sizeof options,
                                 .error = &why,
                                 .source = given->source,
                                 .sources = given->sources,
                                 .names = given->names,
                                 .format = given->format,
                                 .parser = given->parser,
                                 .batch_size = job->item_count,
                                 .split = given->split,
                                 .split_seed = given->split_seed,
                                 .limit = given->limit,
                                 .classes = given->classes,
                                 .buffer_type = given->buffer_type,
                                 .context = job->pool,
                                 .memory_limit = given->memory_limit,
                                 .on_error = given->on_error,
                                 .on_skip = given->on_skip,
                                 .on_skip_data = given->on_skip_data,
                                 .max_record_bytes = given->max_record_bytes,
                                 .shard = "none"};
    hr_status rc =
        chain_before_decoder(given->parser_chain, &job->arena, &options.parser_chain, err);
    if (rc) return rc;
    job->reader = hr_reader_open(&options);
    return job->reader ? HR_OK : hr_error_copy(err, &why);
}

/* The file is opened for its first entry, so that a source with no JPEGs leaves nothing. */
static hr_status write_item(indexer *job, const item *it, hr_error *err)
{
    hr_index_progress *progress = &job->progress;
    if (!progress->indexed) {
        hr_status rc = hr_make_folders_of(progress->path, &job->arena, err);
        if (!rc) rc = hr_index_writer_open(&job->writer, progress->path, err);
        if (rc) return rc;
    }
    progress->indexed++;
    progress->jpeg_bytes += (int64_t)it->file.size;
    return hr_index_writer_add(&job->writer, it->hash, it->index, err);
}

static hr_status scan_item(void *data, int64_t number, hr_error *err)
{
    const indexer *job = data;
    item *it = &job->items[number];
    hr_arena_reset(&it->arena);
    hr_status rc = hr_baseline_index(it->file, job->cpu, &it->arena, &it->hash, &it->index);
    if (rc) it->index.count = 0;
    return rc < 0 ? hr_no_memory(err) : HR_OK;
}

static hr_status index_waiting(indexer *job, hr_error *err)
{
    hr_status rc = hr_pool_for(job->pool, job->waiting, scan_item, job, err);
    for (int64_t i = 0; !rc && i < job->waiting; i++)
        if (job->items[i].index.count) rc = write_item(job, &job->items[i], err);
    job->progress.jpegs += job->waiting;
    job->waiting = 0;
    return rc;
}

static hr_status index_field(indexer *job, const hr_tensor *field, hr_error *err)
{
    int levels = hr_tensor_lod_levels(field);
    if (!levels || hr_tensor_dtype(field) != HR_UINT8 || hr_tensor_rank(field) != 1) return HR_OK;
    size_t count;
    const int64_t *offsets = hr_tensor_lod(field, levels - 1, &count);
    const uint8_t *bytes = hr_tensor_data(field);
    hr_status rc = HR_OK;
    for (size_t i = 1; !rc && bytes && i < count; i++) {
        hr_bytes file = {bytes + offsets[i - 1], (size_t)(offsets[i] - offsets[i - 1])};
        if (hr_starts_with(file, "\xFF\xD8", 2)) job->items[job->waiting++].file = file;
        if (job->waiting == job->item_count) rc = index_waiting(job, err);
    }
    return rc || !job->waiting ? rc : index_waiting(job, err);
}

static hr_status index_next_batch(indexer *job, hr_error *err)
{
    hr_batch *batch;
    hr_status rc = hr_reader_next(job->reader, &batch, err);
    if (rc) return rc;
    for (int field = 0; !rc && field < hr_batch_field_count(batch); field++)
        rc = index_field(job, hr_batch_get(batch, hr_batch_field_name(batch, field)), err);
    job->progress.samples += hr_batch_size(batch);
    hr_batch_release(batch);
    return rc;
}

static hr_status start(indexer *job, const hr_reader_options *given, hr_error *err)
{
    hr_reader_options options;
    hr_status rc = hr_reader_options_accept(given, &options, err);
    if (!rc && options.jpeg_index &&
        (!*options.jpeg_index || hr_option_is(options.jpeg_index, "none")))
        return hr_fail(err, HR_EINVAL, "jpeg_index must name the file to write, or be left out");
    if (!rc) rc = hr_cpu_select(&job->cpu, err);
    if (!rc) rc = open_reader(job, &options, err);
    if (rc) return rc;
    job->progress =
        (hr_index_progress){.path = options.jpeg_index, .records = hr_reader_records(job->reader)};
    if (job->progress.path) return HR_OK;
    return hr_jpeg_index_cache_path(&options, &job->arena, &job->progress.path, err);
}

hr_status hr_index_jpegs(const hr_reader_options *options,
                         void (*report)(void *data, const hr_index_progress *progress), void *data,
                         hr_error *err)
{
    indexer job = {0};
    hr_status rc = start(&job, options, err);
    while (!rc && !(rc = index_next_batch(&job, err)))
        if (report) report(data, &job.progress);
    if (rc == HR_END)
        rc = job.progress.indexed
                 ? hr_index_writer_commit(&job.writer, &job.progress.index_bytes, err)
                 : HR_OK;
    job.progress.finished = 1;
    if (!rc && report) report(data, &job.progress);
    hr_index_writer_close(&job.writer);
    hr_reader_close(job.reader);
    hr_context_release(job.pool);
    for (int64_t i = 0; job.items && i < job.item_count; i++) hr_arena_free(&job.items[i].arena);
    hr_arena_free(&job.arena);
    return rc;
}
