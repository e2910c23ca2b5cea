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

struct hr_disk_prefetch {
    hr_disk_prefetch_options options;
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

static int64_t stride(const hr_disk_prefetch *prefetch)
{
    return prefetch->by_block ? 1 : HR_MAX(prefetch->options.world_size, 1);
}

static int64_t places(const hr_disk_prefetch *prefetch)
{
    const hr_selection *selection = prefetch->options.selection;
    return prefetch->by_block ? selection->source->parts : hr_selection_count(selection);
}

static void touch(const hr_value *value)
{
    const volatile uint8_t *bytes = value->data;
    for (size_t at = 0; at < value->size; at += PAGE_BYTES) (void)bytes[at];
    if (value->size) (void)bytes[value->size - 1];
}

/* Failures are left for the pool to meet, in their order. */
static void read_record(const hr_disk_prefetch *prefetch, reader *self, int64_t epoch,
                        int64_t position)
{
    const hr_selection *selection = prefetch->options.selection;
    hr_order_slice slice = {.start.epoch = epoch, .permutation = hr_record_order(selection, epoch)};
    uint64_t round;
    int64_t index = hr_order_slice_index(&slice, selection, position, &round);
    if (prefetch->options.is_cached && prefetch->options.is_cached(prefetch->options.data, index))
        return;
    hr_record record;
    hr_error ignored;
    hr_arena_reset(&self->sample.scratch);
    if (hr_cursor_fetch(&self->cursor, index, &record, &ignored) || record.block ||
        hr_source_read(selection->source, &record, &self->sample, 0, &ignored))
        return;
    for (int slot = 0; slot < selection->source->field_count; slot++)
        touch(&self->sample.values[slot]);
}

static void read_block(hr_disk_prefetch *prefetch, int64_t epoch, int64_t turn)
{
    const hr_selection *selection = prefetch->options.selection;
    hr_permutation order = hr_block_order(selection, epoch, selection->source->parts);
    hr_error ignored;
    hr_block *block = hr_block_create();
    if (!block) return;
    block->bytes.allocator = &prefetch->slabs.allocator;
    (void)hr_source_load(selection->source, selection->shuffle ? hr_permute(&order, turn) : turn,
                         block, &ignored);
    hr_block_release(block);
}

/* Called and returns with the lock held. */
static void read_next(hr_disk_prefetch *prefetch, reader *self)
{
    int64_t epoch = prefetch->epoch, place = prefetch->next;
    bool by_block = prefetch->by_block;
    prefetch->next += stride(prefetch);
    prefetch->allowed--;
    pthread_mutex_unlock(&prefetch->lock);
    long sleeps = hr_thread_sleeps();
    if (by_block)
        read_block(prefetch, epoch, place);
    else
        read_record(prefetch, self, epoch, place);
    bool slept = hr_thread_sleeps() != sleeps;
    pthread_mutex_lock(&prefetch->lock);
    prefetch->quick_reads = slept ? 0 : prefetch->quick_reads + 1;
    prefetch->was_useful |= slept;
    if (prefetch->quick_reads < QUICK_READS_TO_REST) return;
    /* Jobs also sleep for reasons that reading ahead cannot mend, such as a parser's lock. */
    atomic_store(&prefetch->false_starts,
                 prefetch->was_useful ? 0 : HR_MIN(prefetch->false_starts + 1, MOST_FALSE_STARTS));
    atomic_store(&prefetch->sleepy_jobs, 0);
    prefetch->was_useful = false;
    atomic_store(&prefetch->active, false);
    prefetch->allowed = prefetch->quick_reads = 0;
}

static void *work(void *data)
{
    hr_disk_prefetch *prefetch = data;
    hr_source *source = prefetch->options.selection->source;
    pthread_setname_np(pthread_self(), "headrace-read");
    size_t slots = (size_t)source->field_count;
    reader self = {{.fields = source->fields,
                    .values = hr_calloc(slots, sizeof(hr_value)),
                    .sinks = hr_calloc(slots, sizeof(hr_sink *))},
                   {.source = source}};
    pthread_mutex_lock(&prefetch->lock);
    while (!prefetch->stopping && self.sample.values && self.sample.sinks) {
        if (prefetch->allowed > 0 && prefetch->next < places(prefetch))
            read_next(prefetch, &self);
        else
            pthread_cond_wait(&prefetch->wanted, &prefetch->lock);
    }
    pthread_mutex_unlock(&prefetch->lock);
    hr_cursor_close(&self.cursor);
    hr_arena_free(&self.sample.scratch);
    hr_free(self.sample.values);
    hr_free(self.sample.sinks);
    return NULL;
}

/* Threads are woken for a quarter of the distance at a time, which saves most of the wake-ups. */
static void follow(hr_disk_prefetch *prefetch, int64_t epoch, int64_t place)
{
    int64_t step = stride(prefetch), first = place + 1;
    if (step > 1) first += (prefetch->options.rank + step - first % step) % step;
    int64_t ahead = (prefetch->next - first) / step;
    if (epoch + 1 == prefetch->epoch && places(prefetch) - place < READS_AHEAD * step) return;
    if (epoch != prefetch->epoch || ahead < 0 || ahead > (int64_t)2 * READS_AHEAD) {
        prefetch->epoch = epoch;
        prefetch->next = first;
        ahead = 0;
    }
    if (ahead + prefetch->allowed > READS_AHEAD * 3 / 4 && ahead) return;
    prefetch->allowed = READS_AHEAD - ahead;
    int64_t limit = prefetch->options.memory_limit;
    int64_t threads = limit ? HR_MIN(HR_MAX(limit / THREAD_BYTES, 1), THREADS) : THREADS;
    while (prefetch->started < threads &&
           !hr_thread_start(&prefetch->threads[prefetch->started], work, prefetch, NULL))
        prefetch->started++;
    pthread_cond_broadcast(&prefetch->wanted);
}

void hr_disk_prefetch_report(hr_disk_prefetch *prefetch, int64_t epoch, int64_t place,
                             bool by_block, bool slept)
{
    if (!slept && atomic_load_explicit(&prefetch->sleepy_jobs, memory_order_relaxed))
        atomic_store(&prefetch->sleepy_jobs, 0);
    if (slept && !atomic_load(&prefetch->active) &&
        atomic_fetch_add(&prefetch->sleepy_jobs, 1) + 1 >= SLEEPS_TO_START
                                                               << 2 * prefetch->false_starts)
        atomic_store(&prefetch->active, true);
    if (!atomic_load_explicit(&prefetch->active, memory_order_relaxed)) return;
    pthread_mutex_lock(&prefetch->lock);
    prefetch->by_block = by_block;
    follow(prefetch, epoch, place);
    pthread_mutex_unlock(&prefetch->lock);
}

hr_disk_prefetch *hr_disk_prefetch_create(const hr_disk_prefetch_options *options)
{
    hr_disk_prefetch *prefetch = hr_calloc(1, sizeof *prefetch);
    if (!prefetch) return NULL;
    prefetch->options = *options;
    hr_slabs_init(&prefetch->slabs);
    pthread_mutex_init(&prefetch->lock, NULL);
    pthread_cond_init(&prefetch->wanted, NULL);
    return prefetch;
}

void hr_disk_prefetch_free(hr_disk_prefetch *prefetch)
{
    if (!prefetch) return;
    pthread_mutex_lock(&prefetch->lock);
    prefetch->stopping = true;
    pthread_cond_broadcast(&prefetch->wanted);
    pthread_mutex_unlock(&prefetch->lock);
    for (int i = 0; i < prefetch->started; i++) pthread_join(prefetch->threads[i], NULL);
    hr_slabs_free(&prefetch->slabs);
    pthread_cond_destroy(&prefetch->wanted);
    pthread_mutex_destroy(&prefetch->lock);
    hr_free(prefetch);
}
