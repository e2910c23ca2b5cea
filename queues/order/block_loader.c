#include "queues/order/block_loader.h"

#include "queues/order/lanes.h"
#include "queues/order/passes.h"
#include "queues/order/slabs.h"

/* Bounds the loads ahead where blocks are tiny. */
#define RING 1024
/* A job loads about so much: enough to hide the locking, and still within a core's cache. */
#define JOB_BYTES (256 << 10)
#define MOST_BLOCKS_PER_JOB 64
/* A block's mean weight follows about so many loads. */
#define MEAN_LOADS 4
#define OUTSIZED_FACTOR 4
/* Jobs of a pass that wait for a network, beyond those that compute. */
#define WAITING_JOBS 3

/* Frozen: the order of a shuffle over streams depends on how many are read in turn. */
#define MOST_OPEN_STREAMS 64
/* Frozen: states, and which rank gets a record, depend on how an addressable source is cut. */
#define UNSHUFFLED_BLOCK_RECORDS 4096
/* Frozen: where a shuffle window ends, and so its order, depends on what a record weighs beyond its
 * bytes. It stands for the reference to the record, whatever the size of that struct. */
#define RECORD_WEIGHT 32

/* Streams are read several at once, each open one giving a block in turn. */
typedef struct open_stream {
    hr_pass pass;
    int64_t next;    /* its next stream's turn among this rank's */
    uint64_t holder; /* one more than the first load of the job that has it, or 0 */
    bool exhausted;
} open_stream;

struct hr_block_loader {
    const hr_selection *selection;
    int64_t parts;         /* of all ranks */
    int64_t block_records; /* of the blocks into which an addressable source is cut */
    int64_t ahead_bytes;
    int least_ahead;
    int64_t mean_weight;

    hr_load *ring;
    uint64_t ring_size;
    uint64_t head, tail;
    int64_t wanted_epoch, wanted_turn; /* earlier loads are dropped */

    /* Of the next load. */
    int64_t epoch, turn;
    hr_permutation order;
    hr_block_row from, to;
    open_stream streams[MOST_OPEN_STREAMS];
    int stream_count; /* 0 unless the source has streams */
    int jobs;
    /* Where the source has clusters: */
    hr_passes passes;
    hr_load_job pass; /* what the jobs of the last pass have in common */

    hr_buf spare; /* of hr_block * */
    hr_slabs slabs;
    const hr_allocator *allocator; /* of the blocks' bytes */
};

static hr_load *load_at(const hr_block_loader *loader, uint64_t number)
{
    return &loader->ring[number % loader->ring_size];
}

static bool has_clusters(const hr_block_loader *loader)
{
    return loader->selection->source->clusters != NULL;
}

/* Then many blocks are loaded at once, each by a job of its own. */
static bool is_fetched(const hr_selection *selection)
{
    return selection->fetch_ahead_bytes && selection->source->access != HR_ADDRESSABLE;
}

/* Unless they are shuffled or fetched far ahead, few blocks are live, and reusing their own memory
 * keeps it in cache. */
static bool uses_slabs(const hr_block_loader *loader)
{
    const hr_selection *selection = loader->selection;
    return (selection->shuffle || is_fetched(selection)) && selection->source->access == HR_BLOCKS;
}

static bool make_ring(hr_block_loader *loader, int seats, int64_t memory)
{
    const hr_selection *selection = loader->selection;
    loader->ring_size = RING;
    if (has_clusters(loader)) {
        int jobs = is_fetched(selection) ? seats + WAITING_JOBS : seats;
        if (!hr_passes_init(&loader->passes, selection->source, selection->shuffle, jobs, memory))
            return false;
        loader->ring_size = loader->passes.most_ahead;
    }
    loader->ring = hr_malloc(loader->ring_size * sizeof *loader->ring);
    return loader->ring != NULL;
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
    loader->parts = source->parts;
    if (source->access == HR_ADDRESSABLE) {
        loader->block_records = selection->shuffle
                                    ? HR_MAX(selection->buffer_size / HR_BLOCKS_PER_WINDOW, 1)
                                    : UNSHUFFLED_BLOCK_RECORDS;
        loader->parts = (source->count + loader->block_records - 1) / loader->block_records;
    }
    if (source->access == HR_STREAMS)
        loader->stream_count =
            selection->shuffle ? (int)HR_MIN(HR_MAX(source->parts, 1), MOST_OPEN_STREAMS) : 1;
    if (source->most_open_streams)
        loader->stream_count = (int)HR_MIN(loader->stream_count, source->most_open_streams);
    loader->ahead_bytes = HR_MIN((int64_t)(seats + 1) * JOB_BYTES, memory);
    if (is_fetched(selection)) loader->ahead_bytes = selection->fetch_ahead_bytes;
    loader->least_ahead = memory == HR_UNLIMITED ? seats + 1 : 1;
    loader->mean_weight = JOB_BYTES;
    if (make_ring(loader, seats, memory)) return loader;
    hr_block_loader_free(loader);
    return NULL;
}

static bool keeps_bytes(const hr_block_loader *loader, const hr_block *block)
{
    if (uses_slabs(loader)) return false;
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

static hr_block *take_spare(hr_block_loader *loader)
{
    if (!loader->spare.size) return NULL;
    loader->spare.size -= sizeof(hr_block *);
    return HR_BUF_ITEMS(loader->spare, hr_block *)[HR_BUF_COUNT(loader->spare, hr_block *)];
}

static int64_t part_at(const hr_block_loader *loader, const hr_permutation *order, int64_t turn)
{
    const hr_clusters *clusters = loader->selection->source->clusters;
    if (!loader->selection->shuffle) return turn;
    return clusters ? hr_lanes_part(order->key, loader->parts, clusters->stretch, turn)
                    : hr_permute(order, turn);
}

/* So many records on from `at`. */
static hr_block_row walk(const hr_block_loader *loader, const hr_permutation *order,
                         hr_block_row at, int64_t records)
{
    const int64_t *first = loader->selection->source->first_index;
    for (at.row += records; at.turn < loader->parts; at.turn++) {
        int64_t part = part_at(loader, order, at.turn), count = first[part + 1] - first[part];
        if (at.row < count) break;
        at.row -= count;
    }
    return at;
}

/* The first ranks take one record more each, where they do not come out even. */
static hr_block_row range_start(const hr_block_loader *loader, const hr_permutation *order)
{
    const hr_shard *shard = &loader->selection->shard;
    int64_t count = loader->selection->source->count;
    return walk(loader, order, (hr_block_row){0},
                count / shard->ranks * shard->rank + HR_MIN(count % shard->ranks, shard->rank));
}

hr_block_row hr_block_loader_find(const hr_block_loader *loader, int64_t epoch, int64_t record)
{
    hr_permutation order = hr_block_order(loader->selection, epoch, loader->parts);
    hr_block_row from = range_start(loader, &order), found = walk(loader, &order, from, record);
    if (found.turn == from.turn) found.row -= from.row;
    return found;
}

static void begin_epoch(hr_block_loader *loader, int64_t epoch, int64_t turn)
{
    const hr_shard *shard = &loader->selection->shard;
    loader->epoch = epoch;
    loader->order = hr_block_order(loader->selection, epoch, loader->parts);
    loader->to = (hr_block_row){loader->parts, 0};
    if (shard->by == HR_SHARD_RANGE) {
        loader->from = range_start(loader, &loader->order);
        loader->to = walk(loader, &loader->order, loader->from,
                          hr_dealt(loader->selection->source->count, shard->rank, shard->ranks));
    }
    /* Streams get to a turn only by reading all before it. */
    loader->turn = loader->stream_count ? 0 : HR_MAX(turn, loader->from.turn);
    for (int i = 0; i < loader->stream_count; i++) {
        hr_pass_close(&loader->streams[i].pass);
        loader->streams[i] = (open_stream){.next = i};
    }
}

static void drop_head(hr_block_loader *loader)
{
    hr_load *load = load_at(loader, loader->head++);
    hr_block_loader_recycle(loader, load->block);
    hr_free(load->error);
    if (load->planned_bytes) hr_passes_take(&loader->passes, load->planned_bytes);
}

void hr_block_loader_seek(hr_block_loader *loader, int64_t epoch, int64_t turn)
{
    while (loader->head != loader->tail) drop_head(loader);
    if (has_clusters(loader)) hr_passes_begin(&loader->passes);
    loader->wanted_epoch = epoch;
    loader->wanted_turn = turn;
    begin_epoch(loader, epoch, turn);
}

void hr_block_loader_free(hr_block_loader *loader)
{
    if (!loader) return;
    while (loader->head != loader->tail) drop_head(loader);
    for (int i = 0; i < loader->stream_count; i++) hr_pass_close(&loader->streams[i].pass);
    while (loader->spare.size) hr_block_release(take_spare(loader));
    hr_buf_free(&loader->spare);
    hr_slabs_free(&loader->slabs);
    hr_passes_free(&loader->passes);
    hr_free(loader->ring);
    hr_free(loader);
}

void hr_block_loader_skip_epoch(hr_block_loader *loader)
{
    loader->wanted_epoch++;
    loader->wanted_turn = 0;
}

static open_stream *stream_of(hr_block_loader *loader, int64_t turn)
{
    return &loader->streams[turn % loader->stream_count];
}

/* Passes over the turns of exhausted streams. False if the epoch has no turn left. */
static bool find_turn(hr_block_loader *loader)
{
    if (!loader->stream_count) {
        /* The range may end inside a block, which is then its last. */
        int64_t end = loader->to.row ? loader->to.turn + 1 : loader->to.turn;
        return loader->turn < end;
    }
    for (int passed = 0; passed < loader->stream_count; passed++, loader->turn++) {
        const open_stream *next = stream_of(loader, loader->turn);
        if (next->holder || !next->exhausted) return true;
    }
    return false;
}

/* Moves on to the next epoch where that is due. False if no block can be loaded for now. */
static bool settle(hr_block_loader *loader)
{
    if (loader->epoch < loader->wanted_epoch) {
        if (loader->stream_count && loader->jobs) return false;
        begin_epoch(loader, loader->wanted_epoch, 0);
    }
    while (loader->epoch <= loader->wanted_epoch + 1 &&
           loader->tail - loader->head < loader->ring_size) {
        if (find_turn(loader)) return true;
        *load_at(loader, loader->tail++) =
            (hr_load){.status = HR_END, .epoch = loader->epoch, .turn = INT64_MAX, .done = true};
        begin_epoch(loader, loader->epoch + 1, 0);
    }
    return false;
}

int hr_block_loader_streams(const hr_block_loader *loader)
{
    return loader->stream_count;
}

static bool has_job_of_pass(hr_block_loader *loader)
{
    const hr_passes *passes = &loader->passes;
    if (loader->jobs >= passes->most_jobs) return false;
    if (hr_passes_has_job(passes)) return true;
    return settle(loader) && hr_passes_is_due(passes, (size_t)(loader->tail - loader->head),
                                              loader->jobs, loader->epoch > loader->wanted_epoch);
}

static void plan_pass(hr_block_loader *loader)
{
    loader->pass = (hr_load_job){.epoch = loader->epoch, .from = loader->from, .to = loader->to};
    hr_passes_begin(&loader->passes);
    while (loader->tail - loader->head < loader->ring_size && find_turn(loader)) {
        hr_load load = {.epoch = loader->epoch,
                        .turn = loader->turn,
                        .part = part_at(loader, &loader->order, loader->turn)};
        load.planned_bytes = hr_passes_add(&loader->passes, load.part, loader->tail);
        if (!load.planned_bytes) break;
        *load_at(loader, loader->tail++) = load;
        loader->turn++;
    }
}

static hr_load_job claim_of_pass(hr_block_loader *loader)
{
    if (!hr_passes_has_job(&loader->passes)) plan_pass(loader);
    hr_load_job job = loader->pass;
    const hr_pass_entry *entries = hr_passes_claim(&loader->passes, &job.count);
    for (size_t i = job.count; i--;) {
        hr_load *load = load_at(loader, entries[i].load);
        load->block = take_spare(loader);
        load->next_of_job = job.loads;
        job.loads = load;
    }
    loader->jobs++;
    return job;
}

bool hr_block_loader_has_job(hr_block_loader *loader, int64_t bytes)
{
    if (has_clusters(loader)) return has_job_of_pass(loader);
    int64_t ahead = (int64_t)(loader->tail - loader->head);
    bytes = HR_MAX(bytes, loader->ahead_bytes);
    if (ahead >= loader->least_ahead && ahead * loader->mean_weight >= bytes) return false;
    return settle(loader) && !(loader->stream_count && stream_of(loader, loader->turn)->holder);
}

hr_load_job hr_block_loader_claim(hr_block_loader *loader)
{
    if (has_clusters(loader)) return claim_of_pass(loader);
    hr_load_job job = {.first = loader->tail,
                       .end = loader->tail,
                       .order = loader->order,
                       .epoch = loader->epoch,
                       .from = loader->from,
                       .to = loader->to};
    int64_t wanted = HR_MIN(JOB_BYTES, loader->ahead_bytes) / loader->mean_weight;
    wanted = is_fetched(loader->selection) ? 1 : HR_MIN(HR_MAX(wanted, 1), MOST_BLOCKS_PER_JOB);
    for (; wanted && job.end - loader->head < loader->ring_size && find_turn(loader); wanted--) {
        if (loader->stream_count) {
            open_stream *next = stream_of(loader, loader->turn);
            if (next->holder && next->holder != job.first + 1) break;
            next->holder = job.first + 1;
        }
        *load_at(loader, job.end) =
            (hr_load){.block = take_spare(loader), .epoch = loader->epoch, .turn = loader->turn};
        job.end++;
        loader->turn++;
    }
    job.last_turn = loader->turn - 1;
    loader->tail = job.end;
    loader->jobs++;
    return job;
}

/* Leaves the pass closed, and sets `exhausted`, if this rank has no further stream for it. */
static hr_status open_next_stream(hr_block_loader *loader, const hr_load_job *job,
                                  open_stream *from, hr_error *err)
{
    const hr_shard *shard = &loader->selection->shard;
    int64_t turn = from->next;
    if (shard->by == HR_SHARD_FILES) turn = turn * shard->ranks + shard->rank;
    from->exhausted = turn >= loader->parts;
    if (from->exhausted) return HR_OK;
    from->next += loader->stream_count;
    return hr_pass_open(&from->pass, loader->selection->source, part_at(loader, &job->order, turn),
                        err);
}

static hr_status load_from_stream(hr_block_loader *loader, const hr_load_job *job,
                                  open_stream *from, hr_block *block, hr_error *err)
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

/* Returns the weight of all its records, since those left out still take memory. */
static int64_t weigh_and_sift(hr_block *block, const hr_selection *selection)
{
    const hr_record *records = HR_BUF_ITEMS(block->records, hr_record);
    size_t count = hr_block_count(block);
    int64_t weight = (int64_t)(count * RECORD_WEIGHT);
    for (size_t i = 0; i < count; i++) weight += records[i].data ? records[i].size : 0;
    hr_selection_sift(selection, block);
    return weight;
}

static void keep_shard(const hr_shard *shard, const hr_load_job *job, const hr_load *load)
{
    hr_record *records = HR_BUF_ITEMS(load->block->records, hr_record);
    int64_t row = 0, end = (int64_t)hr_block_count(load->block), step = 1;
    if (shard->by == HR_SHARD_RECORDS) {
        step = shard->ranks;
        /* Frozen: a rank's records depend on it. Shifting by the turn evens out blocks' remainders.
         */
        row = (shard->rank + load->turn) % step;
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

static hr_status load_block(hr_block_loader *loader, const hr_load_job *job, hr_load *load,
                            hr_error *err)
{
    hr_source *source = loader->selection->source;
    if (!load->block) load->block = hr_block_create();
    if (!load->block) return hr_no_memory(err);
    if (!load->block->bytes.data) load->block->bytes.allocator = loader->allocator;
    hr_status rc = HR_OK;
    if (source->access == HR_STREAMS) {
        rc = load_from_stream(loader, job, stream_of(loader, load->turn), load->block, err);
    } else {
        int64_t part = part_at(loader, &job->order, load->turn);
        if (source->access == HR_ADDRESSABLE)
            rc = list_records(loader, part, load->block, err);
        else if (hr_selection_wants_part(loader->selection, part))
            rc = hr_source_load(source, part, load->block, err);
    }
    if (rc) return rc;
    load->weight = weigh_and_sift(load->block, loader->selection);
    keep_shard(&loader->selection->shard, job, load);
    return HR_OK;
}

static void keep_error(hr_load *load, const hr_error *why)
{
    load->error = hr_malloc(sizeof *why);
    if (load->error) *load->error = *why;
}

static hr_status load_together(hr_block_loader *loader, const hr_load_job *job, int64_t *parts,
                               hr_block **blocks, hr_error *err)
{
    size_t count = 0;
    for (hr_load *load = job->loads; load; load = load->next_of_job) {
        if (!load->block) load->block = hr_block_create();
        if (!load->block) return hr_no_memory(err);
        if (!hr_selection_wants_part(loader->selection, load->part)) continue;
        parts[count] = load->part;
        blocks[count++] = load->block;
    }
    hr_status rc = hr_source_load_together(loader->selection->source, parts, blocks, count, err);
    for (hr_load *load = job->loads; load && !rc; load = load->next_of_job) {
        load->weight = weigh_and_sift(load->block, loader->selection);
        keep_shard(&loader->selection->shard, job, load);
    }
    return rc;
}

/* The loads of a pass's job fail as one. */
static void work_on_pass(hr_block_loader *loader, const hr_load_job *job)
{
    int64_t *parts = hr_calloc(job->count, sizeof *parts);
    hr_block **blocks = hr_calloc(job->count, sizeof(hr_block *));
    hr_error err;
    hr_status rc =
        parts && blocks ? load_together(loader, job, parts, blocks, &err) : hr_no_memory(&err);
    hr_free(parts);
    hr_free(blocks);
    if (!rc) return;
    /* The order ends at the first of them, so only that one needs the message. */
    hr_load *first = job->loads;
    for (hr_load *load = job->loads; load; load = load->next_of_job) {
        load->status = rc;
        if (load->turn < first->turn) first = load;
    }
    keep_error(first, &err);
}

void hr_block_loader_work(hr_block_loader *loader, const hr_load_job *job)
{
    if (job->loads) work_on_pass(loader, job);
    for (uint64_t at = job->first; at != job->end; at++) {
        hr_load *load = load_at(loader, at);
        hr_error err;
        load->status = load_block(loader, job, load, &err);
        if (load->status) keep_error(load, &err);
    }
}

void hr_block_loader_finish(hr_block_loader *loader, const hr_load_job *job)
{
    for (hr_load *load = job->loads; load; load = load->next_of_job) load->done = true;
    for (uint64_t at = job->first; at != job->end; at++) {
        hr_load *load = load_at(loader, at);
        load->done = true;
        if (loader->stream_count) stream_of(loader, load->turn)->holder = 0;
        if (load->weight) loader->mean_weight += (load->weight - loader->mean_weight) / MEAN_LOADS;
    }
    loader->jobs--;
}

const hr_load *hr_block_loader_peek(hr_block_loader *loader)
{
    for (;;) {
        if (loader->head == loader->tail) settle(loader);
        const hr_load *load = load_at(loader, loader->head);
        if (loader->head == loader->tail || !load->done) return NULL;
        if (load->epoch == loader->wanted_epoch &&
            (load->turn >= loader->wanted_turn || load->status))
            return load;
        drop_head(loader);
    }
}

void hr_block_loader_pop(hr_block_loader *loader)
{
    if (load_at(loader, loader->head)->status == HR_END) hr_block_loader_skip_epoch(loader);
    drop_head(loader);
}
