/* A job loads the blocks of a few consecutive turns, one by one. */
#include "queues/order/loader_state.h"

/* Bounds the loads ahead where blocks are tiny. */
#define RING 1024
#define MOST_BLOCKS_PER_JOB 64
/* A block's mean weight follows about so many loads. */
#define MEAN_LOADS 4

static bool prepare(hr_block_loader *loader, int seats, int64_t memory)
{
    const hr_selection *selection = loader->selection;
    loader->ring_size = RING;
    loader->ahead_bytes = HR_MIN((int64_t)(seats + 1) * HR_LOAD_JOB_BYTES, memory);
    if (hr_is_fetched(selection)) loader->ahead_bytes = selection->fetch_ahead_bytes;
    loader->least_ahead = memory == HR_UNLIMITED ? seats + 1 : 1;
    return true;
}

static bool has_job(hr_block_loader *loader, int64_t bytes)
{
    int64_t ahead = (int64_t)(loader->tail - loader->head);
    bytes = HR_MAX(bytes, loader->ahead_bytes);
    if (ahead >= loader->least_ahead && ahead * loader->mean_weight >= bytes) return false;
    return hr_loader_settle(loader) &&
           !(loader->stream_count && hr_loader_stream_of(loader, loader->turn)->holder);
}

static hr_load_job claim(hr_block_loader *loader)
{
    hr_load_job job = {.first = loader->tail,
                       .end = loader->tail,
                       .order = loader->order,
                       .epoch = loader->epoch,
                       .from = loader->from,
                       .to = loader->to};
    int64_t wanted = HR_MIN(HR_LOAD_JOB_BYTES, loader->ahead_bytes) / loader->mean_weight;
    wanted = hr_is_fetched(loader->selection) ? 1 : HR_MIN(HR_MAX(wanted, 1), MOST_BLOCKS_PER_JOB);
    for (; wanted && job.end - loader->head < loader->ring_size && hr_loader_find_turn(loader);
         wanted--) {
        if (loader->stream_count) {
            hr_open_stream *next = hr_loader_stream_of(loader, loader->turn);
            if (next->holder && next->holder != job.first + 1) break;
            next->holder = job.first + 1;
        }
        *hr_loader_load_at(loader, job.end) = (hr_load){
            .block = hr_loader_take_spare(loader), .epoch = loader->epoch, .turn = loader->turn};
        job.end++;
        loader->turn++;
    }
    job.last_turn = loader->turn - 1;
    loader->tail = job.end;
    return job;
}

/* Leaves the pass closed, and sets `exhausted`, if this rank has no further stream for it. */
static hr_status open_next_stream(hr_block_loader *loader, const hr_load_job *job,
                                  hr_open_stream *from, hr_error *err)
{
    const hr_shard *shard = &loader->selection->shard;
    int64_t turn = from->next;
    if (shard->by == HR_SHARD_FILES) turn = turn * shard->ranks + shard->rank;
    from->exhausted = turn >= loader->parts;
    if (from->exhausted) return HR_OK;
    from->next += loader->stream_count;
    return hr_pass_open(&from->pass, loader->selection->source,
                        hr_loader_part_at(loader, &job->order, turn), err);
}

static hr_status load_from_stream(hr_block_loader *loader, const hr_load_job *job,
                                  hr_open_stream *from, hr_block *block, hr_error *err)
{
    hr_status rc = HR_END;
    while (rc == HR_END) {
        if (!from->pass.source) {
            rc = open_next_stream(loader, job, from, err);
            if (rc || from->exhausted) return rc;
        }
        rc = hr_pass_next(&from->pass, block, err);
        if (rc) hr_pass_close(&from->pass);
    }
    return rc;
}

static hr_status list_records(const hr_block_loader *loader, int64_t part, hr_block *block,
                              hr_error *err)
{
    int64_t first = part * loader->block_records;
    int64_t count = HR_MIN(loader->block_records, loader->selection->source->count - first);
    hr_record *records = hr_buf_extend(&block->records, (size_t)count * sizeof *records);
    if (!records) return hr_no_memory(err);
    for (int64_t i = 0; i < count; i++) records[i] = (hr_record){.offset = first + i};
    return HR_OK;
}

static hr_status load_block(hr_block_loader *loader, const hr_load_job *job, hr_load *load,
                            hr_error *err)
{
    hr_source *source = loader->selection->source;
    if (!load->block) load->block = hr_block_create();
    if (!load->block) return hr_no_memory(err);
    if (loader->selection->shared_streams) return hr_stream_set_load(loader, load, err);
    if (!load->block->bytes.data) load->block->bytes.allocator = loader->allocator;
    hr_status rc = HR_OK;
    if (source->access == HR_STREAMS) {
        rc = load_from_stream(loader, job, hr_loader_stream_of(loader, load->turn), load->block,
                              err);
    } else {
        int64_t part = hr_loader_part_at(loader, &job->order, load->turn);
        if (source->access == HR_ADDRESSABLE)
            rc = list_records(loader, part, load->block, err);
        else if (hr_selection_wants_part(loader->selection, part))
            rc = hr_source_load(source, part, load->block, err);
    }
    if (!rc) hr_loader_accept(loader, job, load);
    return rc;
}

static void work(hr_block_loader *loader, const hr_load_job *job)
{
    for (uint64_t at = job->first; at != job->end; at++) {
        hr_load *load = hr_loader_load_at(loader, at);
        hr_error err;
        load->status = load_block(loader, job, load, &err);
        if (load->status) hr_loader_keep_error(load, &err);
    }
}

static void finish(hr_block_loader *loader, const hr_load_job *job)
{
    for (uint64_t at = job->first; at != job->end; at++) {
        hr_load *load = hr_loader_load_at(loader, at);
        load->done = true;
        if (loader->stream_count) hr_loader_stream_of(loader, load->turn)->holder = 0;
        if (load->weight) loader->mean_weight += (load->weight - loader->mean_weight) / MEAN_LOADS;
    }
}

const hr_loading hr_loading_in_turn = {
    .prepare = prepare, .has_job = has_job, .claim = claim, .work = work, .finish = finish};
