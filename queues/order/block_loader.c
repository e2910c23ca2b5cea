#include "queues/order/lanes.h"
#include "queues/order/loader_state.h"

#define OUTSIZED_FACTOR 4

/* Frozen: states, and which rank gets a record, depend on how an addressable source is cut. */
#define UNSHUFFLED_BLOCK_RECORDS 4096

/* Unless they are shuffled or fetched far ahead, few blocks are live, and reusing their own memory
 * keeps it in cache. The small windows of many virtual ranks would each leave a slab mostly empty.
 */
static bool uses_slabs(const hr_block_loader *loader)
{
    const hr_selection *selection = loader->selection;
    return (selection->shuffle || hr_is_fetched(selection)) &&
           selection->source->access == HR_BLOCKS && selection->ranks_per_process <= 1;
}

hr_block_loader *hr_block_loader_create(const hr_selection *selection, int seats, int64_t memory)
{
    hr_block_loader *loader = hr_calloc(1, sizeof *loader);
    if (!loader) return NULL;
    const hr_source *source = selection->source;
    loader->selection = selection;
    const hr_allocator *own = memory == HR_UNLIMITED ? NULL : &hr_frugal_allocator;
    hr_slabs_init(&loader->slabs, own);
    loader->allocator = uses_slabs(loader) ? &loader->slabs.allocator : own;
    if (selection->shared_memory) loader->allocator = selection->shared_memory;
    loader->parts = source->parts;
    if (source->access == HR_ADDRESSABLE) {
        loader->block_records = selection->shuffle
                                    ? HR_MAX(selection->buffer_size / HR_BLOCKS_PER_WINDOW, 1)
                                    : UNSHUFFLED_BLOCK_RECORDS;
        loader->parts = (source->count + loader->block_records - 1) / loader->block_records;
    }
    if (source->access == HR_STREAMS)
        loader->stream_count =
            selection->shuffle ? (int)HR_MIN(HR_MAX(source->parts, 1), HR_MOST_OPEN_STREAMS) : 1;
    if (selection->shared_streams) loader->stream_count = hr_stream_set_size(selection);
    if (source->most_open_streams)
        loader->stream_count = (int)HR_MIN(loader->stream_count, source->most_open_streams);
    loader->mean_weight = HR_LOAD_JOB_BYTES;
    loader->way = source->clusters ? &hr_loading_in_passes : &hr_loading_in_turn;
    if (loader->way->prepare(loader, seats, memory))
        loader->ring = hr_malloc(loader->ring_size * sizeof *loader->ring);
    if (loader->ring) return loader;
    hr_block_loader_free(loader);
    return NULL;
}

static bool keeps_bytes(const hr_block_loader *loader, const hr_block *block)
{
    if (uses_slabs(loader) || loader->selection->shared_memory) return false;
    /* Under a limit, a spare block does not keep the room of a rare huge record. */
    return !loader->allocator ||
           (int64_t)block->bytes.capacity <= OUTSIZED_FACTOR * loader->mean_weight;
}

void hr_block_loader_recycle(hr_block_loader *loader, hr_block *block)
{
    if (block && atomic_load(&block->references) == 1) {
        hr_block_clear(block);
        if (!keeps_bytes(loader, block)) hr_buf_free(&block->bytes);
        if (hr_buf_append(&loader->spare, &block, sizeof(hr_block *))) return;
    }
    hr_block_release(block);
}

hr_block *hr_loader_take_spare(hr_block_loader *loader)
{
    if (!loader->spare.size) return NULL;
    loader->spare.size -= sizeof(hr_block *);
    return HR_BUF_ITEMS(loader->spare, hr_block *)[HR_BUF_COUNT(loader->spare, hr_block *)];
}

int64_t hr_loader_part_at(const hr_block_loader *loader, const hr_permutation *order, int64_t turn)
{
    const hr_selection *selection = loader->selection;
    const hr_clusters *clusters = selection->source->clusters;
    const hr_shard *shard = &selection->shard;
    if (!selection->shuffle) return turn;
    if (!clusters) return hr_permute(order, turn);
    if (hr_is_virtual(selection) && (shard->by == HR_SHARD_RANGE || shard->by == HR_SHARD_PARTS))
        return hr_lanes_part_among(shard->ranks, order->key, loader->parts, clusters->stretch,
                                   turn);
    return hr_lanes_part(order->key, loader->parts, clusters->stretch, turn);
}

/* So many records on from `at`. */
static hr_block_row walk(const hr_block_loader *loader, const hr_permutation *order,
                         hr_block_row at, int64_t records)
{
    const int64_t *first = loader->selection->source->first_index;
    for (at.row += records; at.turn < loader->parts; at.turn++) {
        int64_t part = hr_loader_part_at(loader, order, at.turn),
                count = first[part + 1] - first[part];
        if (at.row < count) break;
        at.row -= count;
    }
    return at;
}

static hr_block_row range_start(const hr_block_loader *loader, const hr_permutation *order,
                                int64_t epoch)
{
    const hr_shard *shard = &loader->selection->shard;
    int64_t count = loader->selection->source->count;
    return walk(loader, order, (hr_block_row){0},
                hr_range_start(count, hr_shard_rank(shard, epoch), shard->ranks));
}

hr_block_row hr_block_loader_find(const hr_block_loader *loader, int64_t epoch, int64_t record)
{
    hr_permutation order = hr_block_order(loader->selection, epoch, loader->parts);
    hr_block_row from = range_start(loader, &order, epoch),
                 found = walk(loader, &order, from, record);
    if (found.turn == from.turn) found.row -= from.row;
    return found;
}

static void begin_epoch(hr_block_loader *loader, int64_t epoch, int64_t turn)
{
    const hr_shard *shard = &loader->selection->shard;
    loader->epoch = epoch;
    loader->order = hr_block_order(loader->selection, epoch, loader->parts);
    loader->to = (hr_block_row){loader->parts, 0};
    int64_t rank = hr_shard_rank(shard, epoch);
    if (shard->by == HR_SHARD_RANGE) {
        loader->from = range_start(loader, &loader->order, epoch);
        loader->to = walk(loader, &loader->order, loader->from,
                          hr_dealt(loader->selection->source->count, rank, shard->ranks));
    } else if (shard->by == HR_SHARD_PARTS) {
        loader->from.turn = hr_range_start(loader->parts, rank, shard->ranks);
        loader->to.turn = hr_range_start(loader->parts, rank + 1, shard->ranks);
    }
    if (loader->selection->shared_streams) {
        (void)hr_stream_set_enter(loader, turn);
        return;
    }
    /* Streams get to a turn only by reading all before it. */
    loader->turn = loader->stream_count ? 0 : HR_MAX(turn, loader->from.turn);
    for (int i = 0; i < loader->stream_count; i++) {
        hr_pass_close(&loader->streams[i].pass);
        loader->streams[i] = (hr_open_stream){.next = i};
    }
}

static void drop_head(hr_block_loader *loader)
{
    hr_load *load = hr_loader_load_at(loader, loader->head++);
    hr_block_loader_recycle(loader, load->block);
    hr_free(load->error);
    if (loader->way->drop) loader->way->drop(loader, load);
}

void hr_block_loader_seek(hr_block_loader *loader, int64_t epoch, int64_t turn)
{
    while (loader->head != loader->tail) drop_head(loader);
    if (loader->way->restart) loader->way->restart(loader);
    loader->wanted_epoch = epoch;
    loader->wanted_turn = turn;
    begin_epoch(loader, epoch, turn);
}

void hr_block_loader_free(hr_block_loader *loader)
{
    if (!loader) return;
    while (loader->head != loader->tail) drop_head(loader);
    for (int i = 0; i < loader->stream_count; i++) hr_pass_close(&loader->streams[i].pass);
    hr_stream_set_leave(loader);
    while (loader->spare.size) hr_block_release(hr_loader_take_spare(loader));
    hr_buf_free(&loader->spare);
    hr_slabs_free(&loader->slabs);
    if (loader->way->free) loader->way->free(loader);
    hr_free(loader->ring);
    hr_free(loader);
}

void hr_block_loader_skip_epoch(hr_block_loader *loader)
{
    loader->wanted_epoch++;
    loader->wanted_turn = 0;
}

bool hr_loader_find_turn(hr_block_loader *loader)
{
    if (!loader->stream_count) {
        /* The range may end inside a block, which is then its last. */
        int64_t end = loader->to.row ? loader->to.turn + 1 : loader->to.turn;
        return loader->turn < end;
    }
    for (int passed = 0; passed < loader->stream_count; passed++, loader->turn++) {
        const hr_open_stream *next = hr_loader_stream_of(loader, loader->turn);
        if (next->holder || !next->exhausted) return true;
    }
    return loader->selection->shared_streams && hr_stream_set_enter_next(loader);
}

bool hr_loader_settle(hr_block_loader *loader)
{
    if (loader->epoch < loader->wanted_epoch) {
        if (loader->stream_count && loader->jobs) return false;
        begin_epoch(loader, loader->wanted_epoch, 0);
    }
    while (loader->epoch <= loader->wanted_epoch + 1 &&
           loader->tail - loader->head < loader->ring_size) {
        if (hr_loader_find_turn(loader)) return true;
        *hr_loader_load_at(loader, loader->tail++) =
            (hr_load){.status = HR_END, .epoch = loader->epoch, .turn = INT64_MAX, .done = true};
        begin_epoch(loader, loader->epoch + 1, 0);
    }
    return false;
}

int hr_block_loader_streams(const hr_block_loader *loader)
{
    return loader->stream_count;
}

static void keep_shard(const hr_shard *shard, const hr_load_job *job, const hr_load *load)
{
    hr_record *records = HR_BUF_ITEMS(load->block->records, hr_record);
    int64_t row = 0, end = (int64_t)hr_block_count(load->block), step = 1;
    if (shard->by == HR_SHARD_RECORDS) {
        step = shard->ranks;
        /* Frozen: a rank's records depend on it. Shifting by the turn evens out blocks' remainders.
         */
        row = (hr_shard_rank(shard, load->epoch) + load->turn) % step;
    } else if (shard->by == HR_SHARD_RANGE) {
        if (load->turn == job->from.turn) row = job->from.row;
        if (load->turn == job->to.turn) end = job->to.row;
    } else {
        return;
    }
    size_t kept = 0;
    for (; row < end; row += step) records[kept++] = records[row];
    load->block->records.size = kept * sizeof *records;
}

void hr_loader_accept(const hr_block_loader *loader, const hr_load_job *job, hr_load *load)
{
    load->weight = hr_selection_weigh_and_sift(loader->selection, load->block);
    keep_shard(&loader->selection->shard, job, load);
}

void hr_loader_keep_error(hr_load *load, const hr_error *why)
{
    load->error = hr_malloc(sizeof *why);
    if (load->error) *load->error = *why;
}

bool hr_block_loader_has_job(hr_block_loader *loader, int64_t bytes)
{
    return loader->way->has_job(loader, bytes);
}

hr_load_job hr_block_loader_claim(hr_block_loader *loader)
{
    hr_load_job job = loader->way->claim(loader);
    loader->jobs++;
    return job;
}

void hr_block_loader_work(hr_block_loader *loader, const hr_load_job *job)
{
    loader->way->work(loader, job);
}

void hr_block_loader_finish(hr_block_loader *loader, const hr_load_job *job)
{
    loader->way->finish(loader, job);
    loader->jobs--;
}

const hr_load *hr_block_loader_peek(hr_block_loader *loader)
{
    for (;;) {
        if (loader->head == loader->tail) hr_loader_settle(loader);
        const hr_load *load = hr_loader_load_at(loader, loader->head);
        if (loader->head == loader->tail || !load->done) return NULL;
        if (load->epoch == loader->wanted_epoch &&
            (load->turn >= loader->wanted_turn || load->status))
            return load;
        drop_head(loader);
    }
}

void hr_block_loader_pop(hr_block_loader *loader)
{
    if (hr_loader_load_at(loader, loader->head)->status == HR_END)
        hr_block_loader_skip_epoch(loader);
    drop_head(loader);
}
