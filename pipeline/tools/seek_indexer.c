/* One pass over a source, whose encoded files are indexed on the pool. */
#include "pipeline/tools/seek_indexer.h"

#include "core/threads/pool.h"
#include "io/files/output.h"
#include "io/store/seek_file.h"
#include "pipeline/builtin/lists.h"
#include "pipeline/options/calls.h"

/* Enough for files of unequal size to even out among the seats. */
#define FILES_PER_SEAT 8

typedef struct item {
    hr_bytes file;
    hr_arena arena;
    uint64_t hash;
    hr_seek_entry entry;
} item;

typedef struct indexer {
    const hr_seek_kind *kind;
    hr_arena arena;
    hr_cpu_flags cpu;
    hr_pool *pool;
    hr_reader *reader;
    hr_seek_writer writer;
    item *items;
    int64_t item_count, waiting;
    hr_seek_progress progress;
} indexer;

/* The first step that uses the kind, or NULL. */
static const hr_call *first_decoder(hr_step_calls steps, const hr_seek_kind *kind)
{
    for (size_t i = 0; i < steps.spec.count; i++)
        if (steps.parsers[i]->seek_kind == kind) return &steps.spec.calls[i];
    return NULL;
}

static hr_status chain_before_decoder(indexer *job, const char *chain, const char **before,
                                      hr_error *err)
{
    hr_step_calls steps;
    hr_status rc = hr_step_calls_parse(hr_parsers, NULL, chain, &job->arena, &steps, err);
    if (rc) return rc;
    const hr_call *decoder = first_decoder(steps, job->kind);
    *before = chain;
    if (!decoder) return HR_OK;
    const char *bar = memrchr(chain, '|', (size_t)decoder->column - 1);
    *before = hr_arena_strndup(&job->arena, chain, bar ? (size_t)(bar - chain) : 0);
    return *before ? HR_OK : hr_no_memory(err);
}

static hr_status open_reader(indexer *job, const hr_reader_options *given, hr_error *err)
{
    job->pool = given->context ? hr_pool_retain(given->context)
                               : hr_context_create((int)given->threads, err);
    if (!job->pool) return HR_ENOMEM;
    job->item_count = FILES_PER_SEAT * hr_pool_seats(job->pool);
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
                                 /* The labels may come later in the chain, and more do no harm. */
                                 .split = given->stratify ? NULL : given->split,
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
    hr_status rc = chain_before_decoder(job, given->parser_chain, &options.parser_chain, err);
    if (rc) return rc;
    job->reader = hr_reader_open(&options);
    return job->reader ? HR_OK : hr_error_copy(err, &why);
}

/* The file is opened for its first entry, so that a source with none leaves nothing. */
static hr_status write_item(indexer *job, const item *it, hr_error *err)
{
    hr_seek_progress *progress = &job->progress;
    if (!progress->indexed) {
        hr_status rc = hr_make_folders_of(NULL, progress->path, &job->arena, err);
        if (!rc) rc = hr_seek_writer_open(&job->writer, job->kind, progress->path, err);
        if (rc) return rc;
    }
    progress->indexed++;
    progress->indexed_bytes += (int64_t)it->file.size;
    return hr_seek_writer_add(&job->writer, it->hash, it->entry, err);
}

static hr_status index_item(void *data, int64_t number, hr_error *err)
{
    const indexer *job = data;
    item *it = &job->items[number];
    hr_arena_reset(&it->arena);
    hr_status rc = job->kind->make(it->file, job->cpu, &it->arena, &it->entry, err);
    if (!rc && it->entry.count) it->hash = hr_seek_hash(it->file);
    return rc;
}

static hr_status index_waiting(indexer *job, hr_error *err)
{
    hr_status rc = hr_pool_for(job->pool, job->waiting, index_item, job, err);
    for (int64_t i = 0; !rc && i < job->waiting; i++)
        if (job->items[i].entry.count) rc = write_item(job, &job->items[i], err);
    job->progress.recognised += job->waiting;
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
        if (job->kind->recognises(file)) job->items[job->waiting++].file = file;
        if (job->waiting == job->item_count) rc = index_waiting(job, err);
    }
    if (!rc && job->waiting) rc = index_waiting(job, err);
    return rc;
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

static hr_status start(indexer *job, const hr_reader_options *options, const hr_seek_choice *choice,
                       hr_error *err)
{
    if (choice->value && (!*choice->value || strcmp(choice->value, "none") == 0))
        return hr_fail(err, HR_EINVAL, "%s must name the file to write, or be left out",
                       choice->option);
    hr_status rc = hr_cpu_select(&job->cpu, err);
    if (!rc) rc = open_reader(job, options, err);
    if (rc) return rc;
    job->progress.records = hr_reader_records(job->reader);
    job->progress.path = choice->value;
    if (job->progress.path) return HR_OK;
    return hr_seek_cache_path(options, choice, &job->arena, &job->progress.path, err);
}

static hr_status index_all(indexer *job, hr_seek_report_fn *report, void *data, hr_error *err)
{
    for (;;) {
        hr_status rc = index_next_batch(job, err);
        if (rc == HR_END) break;
        if (rc) return rc;
        report(data, &job->progress);
    }
    if (job->progress.indexed) {
        hr_status rc = hr_seek_writer_commit(&job->writer, &job->progress.written_bytes, err);
        if (rc) return rc;
    }
    job->progress.finished = true;
    report(data, &job->progress);
    return HR_OK;
}

hr_status hr_seek_index_source(const hr_reader_options *options, const hr_seek_choice *choice,
                               hr_seek_report_fn *report, void *data, hr_error *err)
{
    indexer job = {.kind = choice->kind};
    hr_status rc = start(&job, options, choice, err);
    if (!rc) rc = index_all(&job, report, data, err);
    hr_seek_writer_close(&job.writer);
    hr_reader_close(job.reader);
    hr_context_release(job.pool);
    for (int64_t i = 0; job.items && i < job.item_count; i++) hr_arena_free(&job.items[i].arena);
    hr_arena_free(&job.arena);
    return rc;
}
