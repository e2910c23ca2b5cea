#include "core/source/source.h"

#include "core/base/search.h"

#include <inttypes.h>

/* Counting takes so many blocks per task, to spread the cost of a block's memory. */
#define BLOCKS_PER_COUNT 64

hr_source *hr_source_create(size_t size)
{
    hr_source *source = hr_calloc(1, size);
    if (source) source->count = -1;
    return source;
}

void hr_source_close(hr_source *source)
{
    if (!source) return;
    if (source->ops && source->ops->close) source->ops->close(source);
    hr_arena_free(&source->arena);
    hr_free(source);
}

hr_status hr_source_set_attributes(const hr_source *source, hr_binder *binder, int slot,
                                   hr_error *err)
{
    const hr_source_ops *ops = source->ops;
    return ops->set_attributes ? ops->set_attributes(source, binder, slot, err) : HR_OK;
}

hr_status hr_source_choose_fields(hr_source *source, const bool *needed, hr_error *err)
{
    return source->ops->choose_fields ? source->ops->choose_fields(source, needed, err) : HR_OK;
}

hr_status hr_source_start(hr_source *source, const bool *needed, hr_recall recall, hr_error *err)
{
    source->running = true;
    source->recall = recall;
    return hr_source_choose_fields(source, needed, err);
}

static hr_status changed(hr_source *source, const hr_block *block, hr_error *err)
{
    hr_error_set(err, HR_EIO, "the data has changed since its records were counted");
    if (block->error) hr_error_append(err, ", or: %s", block->error->message);
    if (block->corrections)
        hr_error_append(err, "; if the first release indexed it, run `headrace index` on it");
    if (hr_block_count(block))
        hr_source_blame(source, HR_BUF_ITEMS(block->records, hr_record), err);
    return HR_EIO;
}

static hr_status load_bytes(hr_source *source, int64_t part, hr_block *block, hr_error *err)
{
    hr_block_clear(block);
    hr_status rc = source->ops->load(source, part, block, err);
    if (rc || !source->first_index) return rc;
    block->first_index = source->first_index[part];
    if (block->first_index + (int64_t)hr_block_count(block) != source->first_index[part + 1])
        return changed(source, block, err);
    return HR_OK;
}

/* Whether a step holds all records of that part, which the block then lists. */
static bool recall_block(const hr_source *source, int64_t part, hr_block *block)
{
    if (!source->recall.ops) return false;
    const int64_t *first = source->first_index + part;
    hr_block_clear(block);
    block->first_index = first[0];
    block->unloaded = source->recall.ops->block(source->recall.state, first[0], first[1], block);
    return block->unloaded;
}

hr_status hr_source_load(hr_source *source, int64_t part, hr_block *block, hr_error *err)
{
    return recall_block(source, part, block) ? HR_OK : load_bytes(source, part, block, err);
}

hr_status hr_source_load_together(hr_source *source, int64_t *parts, hr_block **blocks,
                                  size_t count, hr_error *err)
{
    size_t missing = 0;
    for (size_t i = 0; i < count; i++) {
        if (i + 8 < count) hr_block_prefetch(blocks[i + 8]);
        if (recall_block(source, parts[i], blocks[i])) continue;
        hr_block_clear(blocks[i]);
        blocks[i]->first_index = source->first_index[parts[i]];
        parts[missing] = parts[i];
        blocks[missing++] = blocks[i];
    }
    return source->clusters->load(source, parts, blocks, missing, err);
}

hr_status hr_source_load_record(hr_source *source, const hr_record **record, hr_block *block,
                                hr_error *err)
{
    int64_t part = hr_range_of(source->first_index, source->parts, hr_record_index(*record));
    bool loaded = hr_block_count(block) && block->first_index == source->first_index[part];
    hr_status rc = loaded ? HR_OK : load_bytes(source, part, block, err);
    if (rc)
        hr_block_clear(block);
    else
        *record = HR_BUF_ITEMS(block->records, hr_record) + (*record)->row;
    return rc;
}

hr_status hr_source_explain(const hr_source *source, const hr_record *record, hr_error *err)
{
    if (!record->size && record->block->error) return hr_error_copy(err, record->block->error);
    return hr_fail(err, HR_EDATA, "the record is longer than max_record_bytes (%" PRId64 ")",
                   source->max_record_bytes);
}

void hr_source_blame(hr_source *source, const hr_record *record, hr_error *err)
{
    hr_location location;
    source->ops->locate(source, record, false, &location);
    /* Errors from the file system name the file already. */
    size_t length = strlen(location.text);
    if (err && (strncmp(err->message, location.text, length) != 0 || err->message[length] != ':'))
        hr_error_prefix(err, "%s", location.text);
}

hr_status hr_pass_open(hr_pass *pass, hr_source *source, int64_t part, hr_error *err)
{
    *pass = (hr_pass){.part = part};
    hr_status rc = source->ops->stream_open(source, part, &pass->stream, err);
    if (!rc) pass->source = source;
    return rc;
}

hr_status hr_pass_next(hr_pass *pass, hr_block *block, hr_error *err)
{
    hr_source *source = pass->source;
    hr_block_clear(block);
    hr_status rc = source->ops->stream_next(pass->stream, block, err);
    if (rc < 0) return rc;
    block->first_in_file = pass->records;
    pass->records += (int64_t)hr_block_count(block);
    if (!source->first_index) return rc;
    block->first_index = source->first_index[pass->part] + block->first_in_file;
    int64_t counted = source->first_index[pass->part + 1] - source->first_index[pass->part];
    if (pass->records > counted || (rc == HR_END && pass->records < counted))
        return changed(source, block, err);
    return rc;
}

void hr_pass_close(hr_pass *pass)
{
    if (pass->source) pass->source->ops->stream_close(pass->stream);
    *pass = (hr_pass){0};
}

typedef struct counting {
    hr_source *source;
    int64_t *counts; /* by part */
} counting;

static hr_status count_stream(void *data, int64_t part, hr_error *err)
{
    counting *job = data;
    if (job->counts[part] >= 0) return HR_OK;
    hr_block *block = hr_block_create();
    if (!block) return hr_no_memory(err);
    hr_pass pass;
    hr_status rc = hr_pass_open(&pass, job->source, part, err);
    while (!rc) rc = hr_pass_next(&pass, block, err);
    job->counts[part] = pass.records;
    hr_pass_close(&pass);
    hr_block_release(block);
    return rc == HR_END ? HR_OK : rc;
}

static hr_status count_blocks(void *data, int64_t task, hr_error *err)
{
    counting *job = data;
    hr_block *block = hr_block_create();
    hr_status rc = block ? HR_OK : hr_no_memory(err);
    int64_t end = HR_MIN((task + 1) * BLOCKS_PER_COUNT, job->source->parts);
    for (int64_t part = task * BLOCKS_PER_COUNT; part < end && !rc; part++) {
        if (job->counts[part] >= 0) continue;
        rc = hr_source_load(job->source, part, block, err);
        job->counts[part] = (int64_t)hr_block_count(block);
    }
    hr_block_release(block);
    return rc;
}

hr_status hr_source_count(hr_source *source, hr_pool *pool, hr_error *err)
{
    if (source->count >= 0) return HR_OK;
    int64_t *first = hr_arena_calloc(&source->arena, (size_t)source->parts + 1, sizeof *first);
    if (!first) return hr_no_memory(err);
    counting job = {source, first + 1};
    int64_t tasks = (source->parts + BLOCKS_PER_COUNT - 1) / BLOCKS_PER_COUNT;
    for (int64_t part = 0; part < source->parts; part++) job.counts[part] = -1;
    hr_status rc = source->ops->count ? source->ops->count(source, pool, job.counts, err) : HR_OK;
    if (rc) return rc;
    rc = source->access == HR_STREAMS ? hr_pool_for(pool, source->parts, count_stream, &job, err)
                                      : hr_pool_for(pool, tasks, count_blocks, &job, err);
    if (rc) return rc;
    for (int64_t part = 0; part < source->parts; part++) first[part + 1] += first[part];
    source->first_index = first;
    source->count = first[source->parts];
    return HR_OK;
}
