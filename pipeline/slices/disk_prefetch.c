#include "pipeline/slices/disk_prefetch.h"

#include "pipeline/slices/prefetch.h"
#include "queues/order/slabs.h"

/* About as many reads at once as keep a solid-state or network disk busy. */
#define THREADS 16
/* What a thread is taken to need, under a memory limit. */
#define THREAD_BYTES (4 << 20)
/* Far enough that a slow read is done in time, and near enough that none is evicted. */
#define READS_AHEAD 256
/* Virtual ranks divide those among them, down to so many. */
#define FEWEST_READS_AHEAD 8
/* It rests after so many reads in a row that did not sleep. */
#define QUICK_READS_TO_REST (2 * READS_AHEAD)

struct hr_disk_prefetch {
    const hr_workload *workload;
    int most_threads;
    int64_t distance; /* in reads */
    hr_disk_waits waits;
    hr_slabs slabs; /* for blocks, which would otherwise swell the heap of every thread */

    pthread_mutex_t lock; /* of all that follows */
    pthread_cond_t wanted, idle;
    pthread_t threads[THREADS];
    int started, reading;
    bool stopping;
    hr_prefetch_unit unit;
    /* Reads go on from the turn `next` in `epoch`, for so many more. */
    int64_t epoch, next, allowed;
    int quick_reads;
    bool was_useful;
    /* Loaded records cannot be computed from their turns, so they wait here, each holding its
     * block. `next` is then the turn after the last of them. */
    hr_record queue[READS_AHEAD];
    int first_queued, queued;
};

/* From one of this rank's turns to the next. */
static int64_t stride(const hr_disk_prefetch *prefetch)
{
    return prefetch->unit == HR_PREFETCH_BLOCKS ? 1 : prefetch->workload->batching->stride;
}

static int64_t next_own_turn(const hr_disk_prefetch *prefetch, int64_t turn)
{
    if (prefetch->unit == HR_PREFETCH_BLOCKS) return turn + 1;
    return turn + 1 + hr_to_own_position(prefetch->workload->batching, turn + 1);
}

static int64_t turns_in_epoch(const hr_disk_prefetch *prefetch)
{
    const hr_selection *selection = prefetch->workload->selection;
    if (prefetch->unit == HR_PREFETCH_BLOCKS) return selection->source->parts;
    return selection->mixture.endless ? INT64_MAX : hr_selection_count(selection);
}

/* Failures are left for the pool to meet, in their order. */
static void read_record(const hr_disk_prefetch *prefetch, hr_prefetcher *prefetcher, int64_t epoch,
                        int64_t turn)
{
    hr_position start = {.epoch = epoch, .records = turn};
    hr_order_slice slice = hr_computed_slice(prefetch->workload->selection, start, 1);
    int64_t bytes = 0;
    hr_error ignored;
    (void)hr_prefetch_slice(prefetcher, prefetch->workload, &slice, &bytes, &ignored);
}

static void read_block(hr_disk_prefetch *prefetch, int64_t epoch, int64_t turn)
{
    const hr_selection *selection = prefetch->workload->selection;
    hr_permutation order = hr_block_order(selection, epoch, selection->source->parts);
    int64_t part = selection->shuffle ? hr_permute(&order, turn) : turn;
    if (!hr_selection_wants_part(selection, part)) return;
    hr_error ignored;
    hr_block *block = hr_block_create();
    if (!block) return;
    block->bytes.allocator = &prefetch->slabs.allocator;
    (void)hr_source_load(selection->source, part, block, &ignored);
    hr_block_release(block);
}

static void release_record(hr_record record)
{
    hr_block_release((hr_block *)record.block);
}

static hr_record take_queued(hr_disk_prefetch *prefetch)
{
    hr_record record = prefetch->queue[prefetch->first_queued];
    prefetch->first_queued = (prefetch->first_queued + 1) % READS_AHEAD;
    prefetch->queued--;
    return record;
}

static void read_loaded(const hr_disk_prefetch *prefetch, hr_prefetcher *prefetcher, int64_t epoch,
                        int64_t turn, hr_record record)
{
    hr_order_slice slice = {
        .start = {.epoch = epoch, .records = turn}, .count = 1, .records = &record};
    int64_t bytes = 0;
    hr_error ignored;
    (void)hr_prefetch_slice(prefetcher, prefetch->workload, &slice, &bytes, &ignored);
    release_record(record);
}

static void rest(hr_disk_prefetch *prefetch)
{
    hr_disk_waits_end(&prefetch->waits, prefetch->was_useful);
    prefetch->was_useful = false;
    while (prefetch->queued) release_record(take_queued(prefetch));
    prefetch->allowed = 0;
    prefetch->quick_reads = 0;
}

/* Called and returns with the lock held, and unlocks while it reads. */
static void read_next(hr_disk_prefetch *prefetch, hr_prefetcher *prefetcher)
{
    int64_t epoch = prefetch->epoch, turn = prefetch->next;
    hr_prefetch_unit unit = prefetch->unit;
    bool is_loaded = prefetch->queued > 0;
    hr_record record = {0};
    if (is_loaded) {
        turn -= prefetch->queued * stride(prefetch);
        record = take_queued(prefetch);
    } else {
        prefetch->next += stride(prefetch);
        prefetch->allowed--;
    }
    prefetch->reading++;
    pthread_mutex_unlock(&prefetch->lock);
    long sleeps = hr_thread_sleeps();
    if (is_loaded)
        read_loaded(prefetch, prefetcher, epoch, turn, record);
    else if (unit == HR_PREFETCH_BLOCKS)
        read_block(prefetch, epoch, turn);
    else
        read_record(prefetch, prefetcher, epoch, turn);
    bool slept = hr_thread_sleeps() != sleeps;
    pthread_mutex_lock(&prefetch->lock);
    prefetch->reading--;
    if (!prefetch->reading) pthread_cond_signal(&prefetch->idle);
    prefetch->quick_reads = slept ? 0 : prefetch->quick_reads + 1;
    if (slept) prefetch->was_useful = true;
    if (prefetch->quick_reads >= QUICK_READS_TO_REST) rest(prefetch);
}

static void *work(void *data)
{
    hr_disk_prefetch *prefetch = data;
    hr_prefetcher prefetcher = {0};
    pthread_setname_np(pthread_self(), "headrace-read");
    pthread_mutex_lock(&prefetch->lock);
    while (!prefetch->stopping) {
        if (prefetch->queued ||
            (prefetch->allowed > 0 && prefetch->next < turns_in_epoch(prefetch)))
            read_next(prefetch, &prefetcher);
        else
            pthread_cond_wait(&prefetch->wanted, &prefetch->lock);
    }
    pthread_mutex_unlock(&prefetch->lock);
    hr_prefetcher_free(&prefetcher);
    return NULL;
}

/* A thread that cannot start costs only speed. */
static void start_threads(hr_disk_prefetch *prefetch)
{
    while (prefetch->started < prefetch->most_threads) {
        if (hr_thread_start(&prefetch->threads[prefetch->started], work, prefetch, NULL)) return;
        prefetch->started++;
    }
}

/* Keeps the reads `distance` in front of a job that has come to `turn`. */
static void follow(hr_disk_prefetch *prefetch, int64_t epoch, int64_t turn)
{
    int64_t step = stride(prefetch), first = next_own_turn(prefetch, turn);
    /* The last jobs of an epoch may report after the first of the next. */
    if (epoch + 1 == prefetch->epoch && turns_in_epoch(prefetch) - turn < prefetch->distance * step)
        return;
    int64_t ahead = (prefetch->next - first) / step;
    /* The pool has overtaken the reads, or has sought another position. */
    if (epoch != prefetch->epoch || prefetch->next < first || ahead > 2 * prefetch->distance) {
        prefetch->epoch = epoch;
        prefetch->next = first;
        ahead = 0;
    }
    /* Waking the threads for a quarter of the distance at a time saves most of the wake-ups. */
    if (ahead && ahead + prefetch->allowed > prefetch->distance * 3 / 4) return;
    prefetch->allowed = prefetch->distance - ahead;
    start_threads(prefetch);
    pthread_cond_broadcast(&prefetch->wanted);
}

/* As follow(), as far as the slice's window reaches. */
static void follow_slice(hr_disk_prefetch *prefetch, const hr_order_slice *slice)
{
    int64_t start = slice->start.records, step = stride(prefetch);
    int64_t first = next_own_turn(prefetch, start + slice->count - 1);
    /* Jobs report out of order, but not by so much. */
    bool is_elsewhere = slice->start.epoch != prefetch->epoch ||
                        prefetch->next - first > 2 * prefetch->distance * step;
    while (prefetch->queued && (is_elsewhere || prefetch->next - prefetch->queued * step < first))
        release_record(take_queued(prefetch));
    if (is_elsewhere || prefetch->next < first) prefetch->next = first;
    prefetch->epoch = slice->start.epoch;
    if (prefetch->next - first > prefetch->distance * 3 / 4 * step) return;
    int64_t end =
        HR_MIN(first + prefetch->distance * step, start + slice->count + slice->following);
    if (prefetch->next >= end) return;
    for (; prefetch->next < end && prefetch->queued < READS_AHEAD; prefetch->next += step) {
        hr_record record = slice->records[prefetch->next - start];
        if (record.block) atomic_fetch_add(&((hr_block *)record.block)->references, 1);
        prefetch->queue[(prefetch->first_queued + prefetch->queued++) % READS_AHEAD] = record;
    }
    start_threads(prefetch);
    pthread_cond_broadcast(&prefetch->wanted);
}

void hr_disk_prefetch_report_slice(hr_disk_prefetch *prefetch, const hr_order_slice *slice,
                                   bool slept)
{
    if (!hr_disk_waits_count(&prefetch->waits, slept)) return;
    pthread_mutex_lock(&prefetch->lock);
    follow_slice(prefetch, slice);
    pthread_mutex_unlock(&prefetch->lock);
}

void hr_disk_prefetch_report(hr_disk_prefetch *prefetch, hr_prefetch_unit unit, int64_t epoch,
                             int64_t turn, bool slept)
{
    if (!hr_disk_waits_count(&prefetch->waits, slept)) return;
    pthread_mutex_lock(&prefetch->lock);
    prefetch->unit = unit;
    follow(prefetch, epoch, turn);
    pthread_mutex_unlock(&prefetch->lock);
}

hr_disk_prefetch *hr_disk_prefetch_create(const hr_workload *workload, int64_t memory)
{
    hr_disk_prefetch *prefetch = hr_calloc(1, sizeof *prefetch);
    if (!prefetch) return NULL;
    prefetch->workload = workload;
    prefetch->distance =
        HR_MAX(READS_AHEAD / HR_MAX(workload->selection->ranks_per_process, 1), FEWEST_READS_AHEAD);
    int64_t fitting = HR_MAX(memory / THREAD_BYTES, 1);
    prefetch->most_threads = (int)HR_MIN(fitting, THREADS);
    hr_slabs_init(&prefetch->slabs, workload->frugal ? &hr_frugal_allocator : NULL);
    pthread_mutex_init(&prefetch->lock, NULL);
    pthread_cond_init(&prefetch->wanted, NULL);
    pthread_cond_init(&prefetch->idle, NULL);
    return prefetch;
}

void hr_disk_prefetch_halt(hr_disk_prefetch *prefetch)
{
    pthread_mutex_lock(&prefetch->lock);
    prefetch->allowed = prefetch->next = 0;
    while (prefetch->reading) pthread_cond_wait(&prefetch->idle, &prefetch->lock);
    pthread_mutex_unlock(&prefetch->lock);
}

void hr_disk_prefetch_free(hr_disk_prefetch *prefetch)
{
    if (!prefetch) return;
    pthread_mutex_lock(&prefetch->lock);
    prefetch->stopping = true;
    pthread_cond_broadcast(&prefetch->wanted);
    pthread_mutex_unlock(&prefetch->lock);
    for (int i = 0; i < prefetch->started; i++) pthread_join(prefetch->threads[i], NULL);
    while (prefetch->queued) release_record(take_queued(prefetch));
    hr_slabs_free(&prefetch->slabs);
    pthread_cond_destroy(&prefetch->wanted);
    pthread_cond_destroy(&prefetch->idle);
    pthread_mutex_destroy(&prefetch->lock);
    hr_free(prefetch);
}
