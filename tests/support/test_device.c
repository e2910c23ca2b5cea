#include "tests/support/test_device.h"

#include "backends/devices.h"
#include "core/random/rng.h"
#include "tests/support/waiting.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

/* Streams share no lock, and the counters are relaxed, so that TSan sees an order between two
 * streams only where an event made one. Memory comes from malloc, out of reach of injected faults.
 */

/* One recording of an event. */
typedef struct marker {
    atomic_int references;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool passed;
} marker;

struct hr_event {
    pthread_mutex_t lock;
    marker *latest;
};

typedef struct region region;
struct region {
    region *next;
    hr_memory_kind kind;
    uint8_t *start;
    size_t size;
    _Atomic int64_t copies; /* queued, and not yet run */
};

typedef struct work work;
struct work {
    work *next;
    void (*run)(work *self);
    int delay_us;
    union {
        marker *marker;
        hr_gemm gemm;
        struct {
            void *to;
            const void *from;
            size_t size;
            region *ends[2]; /* NULL for ordinary memory */
        } copy;
        struct {
            void (*function)(void *);
            void *data;
        } call;
        struct {
            const hr_kernel *kernel;
            int64_t count;
        } launch;
    };
    max_align_t args[];
};

struct hr_device_stream {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    work *first, *last;
    bool freed;
};

static hr_device device;
static hr_device_stream *default_stream;
static pthread_mutex_t regions_lock = PTHREAD_MUTEX_INITIALIZER;
static region *regions;
static _Atomic int64_t max_delay_us, copy_us, memory_limit, failing_call, memory_used, draws;
static _Atomic int64_t calls, copies_to_device, copies_to_host, bytes_to_device, launches, products,
    allocations, live, pageable_uploads;

static int64_t add(_Atomic int64_t *counter, int64_t amount)
{
    return atomic_fetch_add_explicit(counter, amount, memory_order_relaxed) + amount;
}

static int64_t get(_Atomic int64_t *counter)
{
    return atomic_load_explicit(counter, memory_order_relaxed);
}

static void *must(void *memory)
{
    if (!memory) abort();
    return memory;
}

static hr_status count_call(hr_error *err)
{
    if (add(&calls, 1) != get(&failing_call)) return HR_OK;
    return hr_fail(err, HR_EDEVICE, "test:0: a planned failure");
}

/* ---- Memory ---- */

static hr_status alloc(hr_device *self, hr_memory_kind kind, size_t size, void **memory,
                       hr_error *err)
{
    *memory = NULL;
    if (count_call(err)) return HR_EDEVICE;
    if (kind == HR_MEMORY_DEVICE && get(&memory_used) + (int64_t)size > get(&memory_limit))
        return hr_fail(err, HR_ENOMEM, "%s: cannot allocate %zu bytes: out of memory", self->name,
                       size);
    if (posix_memalign(memory, HR_ALIGN, size ? size : 1)) abort();
    memset(*memory, 0xCD, size);
    region *added = must(malloc(sizeof *added));
    pthread_mutex_lock(&regions_lock);
    *added = (region){regions, kind, *memory, size, 0};
    regions = added;
    pthread_mutex_unlock(&regions_lock);
    if (kind == HR_MEMORY_DEVICE) add(&memory_used, (int64_t)size);
    add(&allocations, 1);
    add(&live, 1);
    return HR_OK;
}

static void free_memory(hr_device *self, hr_memory_kind kind, void *memory)
{
    (void)self;
    if (!memory) return;
    pthread_mutex_lock(&regions_lock);
    region **link = &regions;
    while (*link && ((*link)->start != memory || (*link)->kind != kind)) link = &(*link)->next;
    region *found = must(*link);
    if (get(&found->copies)) abort(); /* freed too early */
    *link = found->next;
    pthread_mutex_unlock(&regions_lock);
    if (kind == HR_MEMORY_DEVICE) add(&memory_used, -(int64_t)found->size);
    add(&live, -1);
    explicit_bzero(memory, found->size);
    free(memory);
    free(found);
}

static region *region_of(const void *memory, size_t size)
{
    pthread_mutex_lock(&regions_lock);
    region *at = regions;
    for (; at; at = at->next) {
        size_t offset = (uintptr_t)memory - (uintptr_t)at->start;
        if (offset < at->size && size <= at->size - offset) break;
    }
    pthread_mutex_unlock(&regions_lock);
    return at;
}

static bool is_on_device(const region *end)
{
    return end && end->kind == HR_MEMORY_DEVICE;
}

/* ---- Streams ---- */

static void *run_stream(void *data)
{
    hr_device_stream *stream = data;
    prctl(PR_SET_TIMERSLACK, 1);
    for (;;) {
        pthread_mutex_lock(&stream->lock);
        while (!stream->first && !stream->freed) pthread_cond_wait(&stream->changed, &stream->lock);
        work *next = stream->first;
        if (next) stream->first = next->next;
        pthread_mutex_unlock(&stream->lock);
        if (!next) break;
        if (next->delay_us) simulate_latency(next->delay_us);
        next->run(next);
        free(next);
    }
    free(stream);
    return NULL;
}

static hr_device_stream *start_stream(void)
{
    hr_device_stream *stream = must(calloc(1, sizeof *stream));
    pthread_mutex_init(&stream->lock, NULL);
    pthread_cond_init(&stream->changed, NULL);
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_stream, stream)) abort();
    pthread_detach(thread);
    return stream;
}

static hr_status stream_create(hr_device *self, hr_device_stream **stream, hr_error *err)
{
    (void)self;
    *stream = NULL;
    if (count_call(err)) return HR_EDEVICE;
    *stream = start_stream();
    add(&live, 1);
    return HR_OK;
}

/* Returns at once, as CUDA does. */
static void stream_free(hr_device *self, hr_device_stream *stream)
{
    (void)self;
    if (!stream) return;
    add(&live, -1);
    pthread_mutex_lock(&stream->lock);
    stream->freed = true;
    pthread_cond_signal(&stream->changed);
    pthread_mutex_unlock(&stream->lock);
}

static hr_status queue(hr_device_stream *stream, work wanted, const void *args, size_t args_size)
{
    work *added = must(malloc(sizeof *added + args_size));
    *added = wanted;
    if (args_size) memcpy(added->args, args, args_size);
    uint64_t draw = hr_key(1, (uint64_t)add(&draws, 1));
    if (draw % 4 == 0) added->delay_us += (int)(draw / 4 % (uint64_t)(get(&max_delay_us) + 1));
    if (!stream) stream = default_stream;
    pthread_mutex_lock(&stream->lock);
    *(stream->first ? &stream->last->next : &stream->first) = added;
    stream->last = added;
    pthread_cond_signal(&stream->changed);
    pthread_mutex_unlock(&stream->lock);
    return HR_OK;
}

static void count_copy(const work *self, int change)
{
    for (int i = 0; i < 2; i++)
        if (self->copy.ends[i]) add(&self->copy.ends[i]->copies, change);
}

static void run_copy(work *self)
{
    memcpy(self->copy.to, self->copy.from, self->copy.size);
    count_copy(self, -1);
}

static hr_status copy(hr_device *self, hr_device_stream *stream, hr_direction direction, void *to,
                      const void *from, size_t size, hr_error *err)
{
    if (count_call(err)) return HR_EDEVICE;
    if (!size) return HR_OK;
    region *target = region_of(to, size), *source = region_of(from, size);
    if (is_on_device(target) != (direction != HR_TO_HOST) ||
        is_on_device(source) != (direction != HR_TO_DEVICE))
        return hr_fail(err, HR_EDEVICE, "%s: a copy names the wrong memory", self->name);
    add(&copies_to_host, direction == HR_TO_HOST);
    if (direction == HR_TO_DEVICE) {
        add(&copies_to_device, 1);
        add(&bytes_to_device, (int64_t)size);
        add(&pageable_uploads, !source);
    }
    work wanted = {.run = run_copy,
                   .delay_us = (int)get(&copy_us),
                   .copy = {to, from, size, {target, source}}};
    count_copy(&wanted, 1);
    return queue(stream, wanted, NULL, 0);
}

static void run_launch(work *self)
{
    self->launch.kernel->emulate(self->args, self->launch.count);
}

static hr_status launch(hr_device *self, hr_device_stream *stream, const hr_kernel *kernel,
                        const void *args, int64_t count, hr_error *err)
{
    (void)self;
    if (count_call(err)) return HR_EDEVICE;
    add(&launches, 1);
    return queue(stream, (work){.run = run_launch, .launch = {kernel, count}}, args,
                 kernel->args_size);
}

static void run_gemm(work *self)
{
    const hr_gemm *g = &self->gemm;
    for (int64_t row = 0; row < g->m; row++)
        for (int64_t column = 0; column < g->n; column++) {
            float sum = 0, *c = &g->c[row * g->n + column];
            for (int64_t i = 0; i < g->k; i++)
                sum += g->a[g->transpose_a ? i * g->m + row : row * g->k + i] *
                       g->b[g->transpose_b ? column * g->k + i : i * g->n + column];
            *c = g->alpha * sum + (g->beta != 0 ? g->beta * *c : 0);
        }
}

static hr_status gemm(hr_device *self, hr_device_stream *stream, const hr_gemm *product,
                      hr_error *err)
{
    (void)self;
    if (count_call(err)) return HR_EDEVICE;
    add(&products, 1);
    return queue(stream, (work){.run = run_gemm, .gemm = *product}, NULL, 0);
}

static void run_call(work *self)
{
    self->call.function(self->call.data);
}

static hr_status call(hr_device *self, hr_device_stream *stream, void (*function)(void *),
                      void *data, hr_error *err)
{
    (void)self;
    if (count_call(err)) return HR_EDEVICE;
    return queue(stream, (work){.run = run_call, .call = {function, data}}, NULL, 0);
}

/* ---- Events ---- */

static void release_marker(marker *self)
{
    if (self && atomic_fetch_sub(&self->references, 1) == 1) free(self);
}

static marker *retain_latest(hr_event *event)
{
    pthread_mutex_lock(&event->lock);
    marker *latest = event->latest;
    if (latest) atomic_fetch_add_explicit(&latest->references, 1, memory_order_relaxed);
    pthread_mutex_unlock(&event->lock);
    return latest;
}

static void wait_and_release(marker *self)
{
    if (!self) return;
    pthread_mutex_lock(&self->lock);
    while (!self->passed) pthread_cond_wait(&self->changed, &self->lock);
    pthread_mutex_unlock(&self->lock);
    release_marker(self);
}

static hr_status event_create(hr_device *self, hr_event **event, hr_error *err)
{
    (void)self;
    *event = NULL;
    if (count_call(err)) return HR_EDEVICE;
    *event = must(calloc(1, sizeof **event));
    pthread_mutex_init(&(*event)->lock, NULL);
    add(&live, 1);
    return HR_OK;
}

static void event_free(hr_device *self, hr_event *event)
{
    (void)self;
    if (!event) return;
    release_marker(event->latest);
    free(event);
    add(&live, -1);
}

static void run_record(work *self)
{
    pthread_mutex_lock(&self->marker->lock);
    self->marker->passed = true;
    pthread_cond_broadcast(&self->marker->changed);
    pthread_mutex_unlock(&self->marker->lock);
    release_marker(self->marker);
}

/* A GPU that cannot record has stopped working, so a failure here first drains the stream. */
static hr_status record(hr_device *self, hr_device_stream *stream, hr_event *event, hr_error *err)
{
    (void)self;
    marker *added = must(calloc(1, sizeof *added));
    atomic_init(&added->references, 2);
    pthread_mutex_init(&added->lock, NULL);
    pthread_cond_init(&added->changed, NULL);
    pthread_mutex_lock(&event->lock);
    marker *earlier = event->latest;
    event->latest = added;
    pthread_mutex_unlock(&event->lock);
    release_marker(earlier);
    queue(stream, (work){.run = run_record, .marker = added}, NULL, 0);
    hr_status status = count_call(err);
    if (status) wait_and_release(retain_latest(event));
    return status;
}

static hr_status record_use(hr_device *self, hr_memory_use use, hr_event *event, hr_error *err)
{
    return record(self, use.stream, event, err);
}

static bool is_capturing(hr_device *self, hr_device_stream *stream)
{
    (void)self;
    (void)stream;
    return false;
}

static void run_wait(work *self)
{
    wait_and_release(self->marker);
}

static hr_status stream_wait(hr_device *self, hr_device_stream *stream, hr_event *event,
                             hr_error *err)
{
    (void)self;
    if (count_call(err)) return HR_EDEVICE;
    return queue(stream, (work){.run = run_wait, .marker = retain_latest(event)}, NULL, 0);
}

/* Like a GPU's, it reports a failure only when the work has ended. */
static hr_status host_wait(hr_device *self, hr_event *event, hr_error *err)
{
    (void)self;
    wait_and_release(retain_latest(event));
    return count_call(err);
}

static void set_up(void)
{
    static const hr_device_ops ops = {alloc,        free_memory, stream_create, stream_free,
                                      event_create, event_free,  copy,          launch,
                                      gemm,         call,        record,        record_use,
                                      stream_wait,  host_wait,   is_capturing};
    hr_device_init(&device, &ops, "test", 0);
    default_stream = start_stream();
}

/* Programs with this device are linked with --wrap=hr_device_get, which sends the library's
 * look-ups here. */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
__typeof__(hr_device_get) __real_hr_device_get, __wrap_hr_device_get;

hr_status __wrap_hr_device_get(const char *name, hr_device **found, hr_error *err)
{
    if (!name || !device.ops || strcmp(name, device.name) != 0)
        return __real_hr_device_get(name, found, err);
    *found = &device;
    return HR_OK;
}
/* NOLINTEND(bugprone-reserved-identifier) */

hr_device *test_device(test_device_settings settings)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    max_delay_us = settings.max_delay_us;
    copy_us = settings.copy_us;
    memory_limit = settings.memory ? (int64_t)settings.memory : 1 << 30;
    failing_call = settings.failing_call;
    calls = copies_to_device = copies_to_host = bytes_to_device = 0;
    launches = products = allocations = pageable_uploads = 0;
    return &device;
}

test_device_counts test_device_count(void)
{
    return (test_device_counts){calls,           copies_to_device, copies_to_host, bytes_to_device,
                                launches,        products,         allocations,    live,
                                pageable_uploads};
}

hr_device *gpu_under_test(hr_error *err)
{
    const char *name = getenv("HEADRACE_TEST_GPU");
    if (name && strcmp(name, "test:0") == 0)
        return test_device((test_device_settings){.max_delay_us = 50});
    hr_device *found;
    if (!hr_device_get(name ? name : "cuda:0", &found, err) && !found)
        hr_error_set(err, HR_EINVAL, "HEADRACE_TEST_GPU names no device");
    return found;
}
