#include "pipeline/engine/disk_prefetch.h"

#include "core/source/cursor.h"
#include "queues/order/order.h"
#include "queues/order/slabs.h"

#include <sys/resource.h>

#define THREADS 16
/* What a thread is taken to need, under a memory limit. */
#define THREAD_BYTES (4 << 20)
#define READS_AHEAD 256
/* It starts after so many jobs in a row have slept, and rests after so many reads that did not. */
#define SLEEPS_TO_START 3
#define QUICK_READS_TO_REST (2 * READS_AHEAD)
#define MOST_FALSE_STARTS 8
#define PAGE_BYTES 4096

struct hr_read_ahead {
    hr_read_ahead_options options;
    atomic_int sleepy_jobs, false_starts;
    atomic_bool active;
    hr_slabs slabs; /* for blocks, which would otherwise swell the heap of every thread */

    pthread_mutex_t lock;
    pthread_cond_t wanted;
    pthread_t threads[THREADS];
    int started;
    bool stopping;
    bool by_block;
    /* Reads go on from `next` in `epoch`, for so many more. */
    int64_t epoch, next, allowed;
    int quick_reads;
    bool was_useful;
};

typedef struct reader {
    hr_sample sample;
    hr_cursor cursor;
} reader;

long hr_thread_sleeps(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_nvcsw : 0;
}

static int64_t stride(const hr_read_ahead *lane)
{
    return lane->by_block ? 1 : HR_MAX(lane->options.world_size, 1);
}

static int64_t places(const hr_read_ahead *lane)
{
    const hr_selection *selection = lane->options.selection;
    return lane->by_block ? selection->source->parts : hr_selection_count(selection);
}

static void touch(const hr_value *value)
{
    const volatile uint8_t *bytes = value->data;
    for (size_t at = 0; at < value->size; at += PAGE_BYTES) (void)bytes[at];
    if (value->size) (void)bytes[value->size - 1];
}

/* Failures are left for the pool to meet, in their order. */
static void read_record(const hr_read_ahead *lane, reader *self, int64_t epoch, int64_t position)
{
    const hr_selection *selection = lane->options.selection;
    hr_stretch stretch = {.start.epoch = epoch, .permutation = hr_record_order(selection, epoch)};
    uint64_t round;
    int64_t index = hr_stretch_index(&stretch, selection, position, &round);
    if (lane->options.is_cached && lane->options.is_cached(lane->options.data, index)) return;
    hr_record record;
    hr_error ignored;
    hr_arena_reset(&self->sample.scratch);
    if (hr_cursor_fetch(&self->cursor, index, &record, &ignored) || record.block ||
        hr_source_read(selection->source, &record, &self->sample, 0, &ignored))
        return;
    for (int slot = 0; slot < selection->source->field_count; slot++)
        touch(&self->sample.values[slot]);
}

static void read_block(hr_read_ahead *lane, int64_t epoch, int64_t turn)
{
    const hr_selection *selection = lane->options.selection;
    hr_permutation order = hr_block_order(selection, epoch, selection->source->parts);
    hr_error ignored;
    hr_block *block = hr_block_create();
    if (!block) return;
    block->bytes.allocator = &lane->slabs.allocator;
    (void)hr_source_load(selection->source, selection->shuffle ? hr_permute(&order, turn) : turn,
                         block, &ignored);
    hr_block_release(block);
}

/* Called and returns with the lock held. */
static void read_next(hr_read_ahead *lane, reader *self)
{
    int64_t epoch = lane->epoch, place = lane->next;
    bool by_block = lane->by_block;
    lane->next += stride(lane);
    lane->allowed--;
    pthread_mutex_unlock(&lane->lock);
    long sleeps = hr_thread_sleeps();
    if (by_block)
        read_block(lane, epoch, place);
    else
        read_record(lane, self, epoch, place);
    bool slept = hr_thread_sleeps() != sleeps;
    pthread_mutex_lock(&lane->lock);
    lane->quick_reads = slept ? 0 : lane->quick_reads + 1;
    lane->was_useful |= slept;
    if (lane->quick_reads < QUICK_READS_TO_REST) return;
    /* Jobs also sleep for reasons that reading ahead cannot mend, such as a parser's lock. */
    atomic_store(&lane->false_starts,
                 lane->was_useful ? 0 : HR_MIN(lane->false_starts + 1, MOST_FALSE_STARTS));
    atomic_store(&lane->sleepy_jobs, 0);
    lane->was_useful = false;
    atomic_store(&lane->active, false);
    lane->allowed = lane->quick_reads = 0;
}

static void *work(void *data)
{
    hr_read_ahead *lane = data;
    hr_source *source = lane->options.selection->source;
    pthread_setname_np(pthread_self(), "headrace-read");
    size_t slots = (size_t)source->field_count;
    reader self = {{.fields = source->fields,
                    .values = hr_calloc(slots, sizeof(hr_value)),
                    .sinks = hr_calloc(slots, sizeof(hr_sink *))},
                   {.source = source}};
    pthread_mutex_lock(&lane->lock);
    while (!lane->stopping && self.sample.values && self.sample.sinks) {
        if (lane->allowed > 0 && lane->next < places(lane))
            read_next(lane, &self);
        else
            pthread_cond_wait(&lane->wanted, &lane->lock);
    }
    pthread_mutex_unlock(&lane->lock);
    hr_cursor_close(&self.cursor);
    hr_arena_free(&self.sample.scratch);
    hr_free(self.sample.values);
    hr_free(self.sample.sinks);
    return NULL;
}

/* Threads are woken for a quarter of the distance at a time, which saves most of the wake-ups. */
static void follow(hr_read_ahead *lane, int64_t epoch, int64_t place)
{
    int64_t step = stride(lane), first = place + 1;
    if (step > 1) first += (lane->options.rank + step - first % step) % step;
    int64_t ahead = (lane->next - first) / step;
    if (epoch + 1 == lane->epoch && places(lane) - place < READS_AHEAD * step) return;
    if (epoch != lane->epoch || ahead < 0 || ahead > (int64_t)2 * READS_AHEAD) {
        lane->epoch = epoch;
        lane->next = first;
        ahead = 0;
    }
    if (ahead + lane->allowed > READS_AHEAD * 3 / 4 && ahead) return;
    lane->allowed = READS_AHEAD - ahead;
    int64_t limit = lane->options.memory_limit;
    int64_t threads = limit ? HR_MIN(HR_MAX(limit / THREAD_BYTES, 1), THREADS) : THREADS;
    while (lane->started < threads &&
           !hr_thread_start(&lane->threads[lane->started], work, lane, NULL))
        lane->started++;
    pthread_cond_broadcast(&lane->wanted);
}

void hr_read_ahead_report(hr_read_ahead *lane, int64_t epoch, int64_t place, bool by_block,
                          bool slept)
{
    if (!slept && atomic_load_explicit(&lane->sleepy_jobs, memory_order_relaxed))
        atomic_store(&lane->sleepy_jobs, 0);
    if (slept && !atomic_load(&lane->active) &&
        atomic_fetch_add(&lane->sleepy_jobs, 1) + 1 >= SLEEPS_TO_START << 2 * lane->false_starts)
        atomic_store(&lane->active, true);
    if (!atomic_load_explicit(&lane->active, memory_order_relaxed)) return;
    pthread_mutex_lock(&lane->lock);
    lane->by_block = by_block;
    follow(lane, epoch, place);
    pthread_mutex_unlock(&lane->lock);
}

hr_read_ahead *hr_read_ahead_create(const hr_read_ahead_options *options)
{
    hr_read_ahead *lane = hr_calloc(1, sizeof *lane);
    if (!lane) return NULL;
    lane->options = *options;
    hr_slabs_init(&lane->slabs);
    pthread_mutex_init(&lane->lock, NULL);
    pthread_cond_init(&lane->wanted, NULL);
    return lane;
}

void hr_read_ahead_free(hr_read_ahead *lane)
{
    if (!lane) return;
    pthread_mutex_lock(&lane->lock);
    lane->stopping = true;
    pthread_cond_broadcast(&lane->wanted);
    pthread_mutex_unlock(&lane->lock);
    for (int i = 0; i < lane->started; i++) pthread_join(lane->threads[i], NULL);
    hr_slabs_free(&lane->slabs);
    pthread_cond_destroy(&lane->wanted);
    pthread_mutex_destroy(&lane->lock);
    hr_free(lane);
}
