/* A job loads neighbouring blocks of a pass (passes.h) together. */
#include "queues/order/loader_state.h"

/* Jobs that wait for a network, beyond those that compute. */
#define WAITING_JOBS 3
/* Blocks have left the cache when their turn comes, so they are asked for so many ahead. */
#define BLOCKS_AHEAD 4

/* For the lists that the source is given. */
struct hr_job_room {
    hr_buf parts, blocks;
    bool is_taken;
};

static bool prepare(hr_block_loader *loader, int seats, int64_t memory)
{
    const hr_selection *selection = loader->selection;
    int jobs = hr_is_fetched(selection) ? seats + WAITING_JOBS : seats;
    if (!hr_passes_init(&loader->passes, selection->source, selection->shuffle, jobs, memory,
                        HR_MAX(selection->ranks_per_process, 1)))
        return false;
    loader->ring_size = loader->passes.most_ahead;
    loader->rooms = hr_calloc((size_t)loader->passes.most_jobs, sizeof *loader->rooms);
    return loader->rooms != NULL;
}

static bool has_job(hr_block_loader *loader, int64_t bytes)
{
    (void)bytes;
    const hr_passes *passes = &loader->passes;
    if (loader->jobs >= passes->most_jobs) return false;
    if (hr_passes_has_job(passes)) return true;
    return hr_loader_settle(loader) &&
           hr_passes_is_due(passes, (size_t)(loader->tail - loader->head), loader->jobs,
                            loader->epoch > loader->wanted_epoch);
}

static void plan_pass(hr_block_loader *loader)
{
    loader->pass = (hr_load_job){.epoch = loader->epoch, .from = loader->from, .to = loader->to};
    hr_passes_begin(&loader->passes);
    while (loader->tail - loader->head < loader->ring_size && hr_loader_find_turn(loader)) {
        hr_load load = {.epoch = loader->epoch,
                        .turn = loader->turn,
                        .part = hr_loader_part_at(loader, &loader->order, loader->turn)};
        load.planned_bytes = hr_passes_add(&loader->passes, load.part, loader->tail);
        if (!load.planned_bytes) break;
        *hr_loader_load_at(loader, loader->tail++) = load;
        loader->turn++;
    }
}

static hr_load_job claim(hr_block_loader *loader)
{
    if (!hr_passes_has_job(&loader->passes)) plan_pass(loader);
    hr_load_job job = loader->pass;
    const hr_pass_entry *entries = hr_passes_claim(&loader->passes, &job.count);
    for (size_t i = job.count; i--;) {
        hr_load *load = hr_loader_load_at(loader, entries[i].load);
        load->block = hr_loader_take_spare(loader);
        load->next_of_job = job.loads;
        job.loads = load;
    }
    job.room = loader->rooms;
    while (job.room->is_taken) job.room++;
    job.room->is_taken = true;
    return job;
}

static hr_status load_together(hr_block_loader *loader, const hr_load_job *job, hr_error *err)
{
    int64_t *parts = hr_buf_room(&job->room->parts, job->count * sizeof *parts);
    hr_block **blocks = hr_buf_room(&job->room->blocks, job->count * sizeof(hr_block *));
    if (!parts || !blocks) return hr_no_memory(err);
    size_t count = 0;
    for (hr_load *load = job->loads; load; load = load->next_of_job) {
        if (!load->block) load->block = hr_block_create();
        if (!load->block) return hr_no_memory(err);
        if (!hr_selection_wants_part(loader->selection, load->part)) continue;
        parts[count] = load->part;
        blocks[count++] = load->block;
    }
    hr_status rc = hr_source_load_together(loader->selection->source, parts, blocks, count, err);
    if (rc) return rc;
    for (size_t i = 0; i < count; i++) __builtin_prefetch(blocks[i]->records.data, 0, 2);
    for (hr_load *load = job->loads; load; load = load->next_of_job)
        hr_loader_accept(loader, job, load);
    return HR_OK;
}

/* The loads of a job fail as one. */
static void work(hr_block_loader *loader, const hr_load_job *job)
{
    hr_error err;
    hr_status rc = load_together(loader, job, &err);
    if (!rc) return;
    /* The order ends at the first of them, so only that one needs the message. */
    hr_load *first = job->loads;
    for (hr_load *load = job->loads; load; load = load->next_of_job) {
        load->status = rc;
        if (load->turn < first->turn) first = load;
    }
    hr_loader_keep_error(first, &err);
}

static void finish(hr_block_loader *loader, const hr_load_job *job)
{
    (void)loader;
    for (hr_load *load = job->loads; load; load = load->next_of_job) load->done = true;
    job->room->is_taken = false;
}

static void drop(hr_block_loader *loader, const hr_load *load)
{
    hr_passes_take(&loader->passes, load->planned_bytes);
    if (loader->tail - loader->head <= BLOCKS_AHEAD) return;
    const hr_load *coming = hr_loader_load_at(loader, loader->head + BLOCKS_AHEAD);
    if (coming->done) hr_block_prefetch(coming->block);
}

static void restart(hr_block_loader *loader)
{
    hr_passes_begin(&loader->passes);
}

static void free_passes(hr_block_loader *loader)
{
    for (int i = 0; loader->rooms && i < loader->passes.most_jobs; i++) {
        hr_buf_free(&loader->rooms[i].parts);
        hr_buf_free(&loader->rooms[i].blocks);
    }
    hr_free(loader->rooms);
    hr_passes_free(&loader->passes);
}

const hr_loading hr_loading_in_passes = {prepare, has_job, claim,   work,
                                         finish,  drop,    restart, free_passes};
