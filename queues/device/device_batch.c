#include "queues/device/device_batch.h"

#include "core/threads/forks.h"

#include <headrace/device.h>

#include <pthread.h>

typedef struct user {
    hr_memory_use use;
    hr_event *done;
} user;

struct hr_device_batch_pool {
    hr_device *device;
    unsigned forks;
    int least;
    pthread_mutex_t lock; /* also of each batch's owners and users */
    hr_device_batch *oldest, *newest;
    hr_device_batch *in_graphs; /* set aside until the pool closes */
    int batches;                /* in being, used or not */
    bool closed;
};

static user *users_of(hr_device_batch *self)
{
    return HR_BUF_ITEMS(self->users, user);
}

/* Unlocks the pool, and frees it if nothing needs it any more. */
static void unlock_or_free(hr_device_batch_pool *pool)
{
    bool unused = pool->closed && !pool->batches;
    pthread_mutex_unlock(&pool->lock);
    if (!unused) return;
    pthread_mutex_destroy(&pool->lock);
    hr_free(pool);
}

static void free_batch(hr_device_batch *self)
{
    hr_device_batch_pool *pool = self->pool;
    hr_device *device = pool->device;
    for (size_t i = 0; i < HR_BUF_COUNT(self->users, user); i++) {
        (void)hr_host_wait(device, users_of(self)[i].done, NULL); /* fails only if work has ended */
        device->ops->event_free(device, users_of(self)[i].done);
    }
    device->ops->free(device, HR_MEMORY_DEVICE, self->memory);
    hr_batch_release(self->source);
    device->ops->event_free(device, self->ready);
    hr_buf_free(&self->side);
    hr_buf_free(&self->users);
    hr_arena_free(&self->arena);
    hr_free(self);
    pthread_mutex_lock(&pool->lock);
    pool->batches--;
    unlock_or_free(pool);
}

void hr_device_batch_done(hr_device_batch *self)
{
    hr_device_batch_pool *pool = self->pool;
    pthread_mutex_lock(&pool->lock);
    self->owners--;
    bool last = self->owners == 0, closed = pool->closed;
    if (last && !closed && self->in_graph) {
        self->next = pool->in_graphs;
        pool->in_graphs = self;
        pool->least++;
    } else if (last && !closed) {
        self->next = NULL;
        if (pool->oldest)
            pool->newest->next = self;
        else
            pool->oldest = self;
        pool->newest = self;
    }
    pthread_mutex_unlock(&pool->lock);
    if (last && closed) free_batch(self);
}

hr_status hr_device_batch_check_process(const hr_device_batch *self, hr_error *err)
{
    if (self->pool->forks == hr_forks()) return HR_OK;
    return hr_fail(err, HR_ECLOSED,
                   "this batch was inherited through fork, which CUDA does not allow");
}

/* The last reference is gone, but the work that its holders queued may not have run. */
static void released(hr_batch *batch)
{
    hr_device_batch *self = (hr_device_batch *)batch;
    if (hr_device_batch_check_process(self, NULL)) return;
    hr_device *device = self->pool->device;
    for (size_t i = 0; i < self->user_count; i++)
        if (device->ops->is_capturing(device, users_of(self)[i].use.stream)) self->in_graph = true;
    for (size_t i = 0; !self->in_graph && i < self->user_count; i++)
        (void)device->ops->record_use(device, users_of(self)[i].use, users_of(self)[i].done,
                                      &self->failure);
    hr_device_batch_done(self);
}

hr_device_batch *hr_as_device_batch(hr_batch *batch)
{
    return batch->destroy == released ? (hr_device_batch *)batch : NULL;
}

static bool has_user(hr_device_batch *self, hr_device_stream *stream, bool all_streams)
{
    for (size_t i = 0; i < self->user_count; i++) {
        hr_memory_use use = users_of(self)[i].use;
        if (use.stream == stream && use.all_streams == all_streams) return true;
    }
    return false;
}

static hr_status add_user(hr_device_batch *self, hr_device_stream *stream, bool all_streams,
                          hr_error *err)
{
    hr_device *device = self->pool->device;
    if (has_user(self, stream, all_streams)) return HR_OK;
    if (self->user_count == HR_BUF_COUNT(self->users, user)) {
        user *spare = hr_buf_room(&self->users, sizeof *spare);
        if (!spare) return hr_no_memory(err);
        hr_status status = device->ops->event_create(device, &spare->done, err);
        if (status) return status;
        self->users.size += sizeof *spare;
    }
    hr_memory_kind kind = self->memory ? HR_MEMORY_DEVICE : HR_MEMORY_PINNED;
    users_of(self)[self->user_count++].use = (hr_memory_use){kind, stream, all_streams};
    return HR_OK;
}

static hr_status use(hr_batch *batch, hr_device_stream *stream, bool all_streams, hr_error *err)
{
    hr_device_batch *self = hr_as_device_batch(batch);
    if (!self) return HR_OK;
    hr_device *device = self->pool->device;
    hr_status status = hr_device_batch_check_process(self, err);
    if (!status && self->memory) status = hr_device_stream_wait(device, stream, self->ready, err);
    if (status) return status;
    bool capturing = device->ops->is_capturing(device, stream);
    pthread_mutex_lock(&self->pool->lock);
    if (capturing) self->in_graph = true;
    if (!all_streams)
        status = add_user(self, stream, false, err);
    else if (!stream || !has_user(self, stream, false))
        status = add_user(self, NULL, true, err);
    pthread_mutex_unlock(&self->pool->lock);
    return status;
}

hr_status hr_batch_use_stream(hr_batch *batch, void *stream, hr_error *err)
{
    return use(batch, stream, false, err);
}

hr_status hr_batch_use_all_streams(hr_batch *batch, void *stream, hr_error *err)
{
    return use(batch, stream, true, err);
}

hr_device_batch_pool *hr_device_batch_pool_create(hr_device *device, int least)
{
    hr_device_batch_pool *pool = hr_calloc(1, sizeof *pool);
    if (!pool) return NULL;
    pool->device = device;
    pool->forks = hr_forks();
    pool->least = least;
    pthread_mutex_init(&pool->lock, NULL);
    return pool;
}

static void free_batches(hr_device_batch *first)
{
    while (first) {
        hr_device_batch *next = first->next;
        free_batch(first);
        first = next;
    }
}

void hr_device_batch_pool_close(hr_device_batch_pool *pool)
{
    if (!pool) return;
    pthread_mutex_lock(&pool->lock);
    hr_device_batch *idle = pool->oldest, *in_graphs = pool->in_graphs;
    pool->closed = true;
    unlock_or_free(pool);
    free_batches(idle);
    free_batches(in_graphs);
}

static hr_status create_batch(hr_device_batch_pool *pool, size_t capacity,
                              hr_device_batch **created, hr_error *err)
{
    hr_device *device = pool->device;
    hr_device_batch *self = hr_calloc(1, sizeof *self);
    if (!self) return hr_no_memory(err);
    self->pool = pool;
    self->capacity = capacity;
    self->side.allocator = &device->pinned;
    pthread_mutex_lock(&pool->lock);
    pool->batches++;
    pthread_mutex_unlock(&pool->lock);

    void *memory = NULL;
    hr_status status = device->ops->event_create(device, &self->ready, err);
    if (!status && capacity)
        status = device->ops->alloc(device, HR_MEMORY_DEVICE, capacity, &memory, err);
    self->memory = memory;
    if (status)
        free_batch(self);
    else
        *created = self;
    return status;
}

/* The batch released first, whose users are the likeliest to have finished. */
static hr_device_batch *take_oldest(hr_device_batch_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    hr_device_batch *oldest = pool->batches >= pool->least ? pool->oldest : NULL;
    if (oldest) pool->oldest = oldest->next;
    pthread_mutex_unlock(&pool->lock);
    return oldest;
}

/* With an older driver no event follows all streams, but freeing their memory waits for them. */
static bool must_be_freed(hr_device_batch *self)
{
    return self->memory && !self->pool->device->records_all_streams && has_user(self, NULL, true);
}

/* Whoever writes next waits for the last users: a stream for device memory, else the host. */
static hr_status reclaim(hr_device_batch *self, hr_device_stream *writer, hr_error *err)
{
    hr_device *device = self->pool->device;
    if (self->failure.status) return hr_error_copy(err, &self->failure);
    for (size_t i = 0; i < self->user_count; i++) {
        hr_event *done = users_of(self)[i].done;
        hr_status status = self->memory ? hr_device_stream_wait(device, writer, done, err)
                                        : hr_host_wait(device, done, err);
        if (status) return status;
    }
    hr_batch_release(self->source);
    self->source = NULL;
    self->user_count = 0;
    self->side.size = 0;
    hr_arena_reset(&self->arena);
    return HR_OK;
}

hr_status hr_device_batch_pool_take(hr_device_batch_pool *pool, size_t size,
                                    hr_device_stream *writer, hr_device_batch **taken,
                                    hr_error *err)
{
    hr_device_batch *self = take_oldest(pool);
    if (self && !self->failure.status && must_be_freed(self)) {
        free_batch(self);
        self = NULL;
    }
    hr_status status = self ? reclaim(self, writer, err) : HR_OK;
    if (self && (status || self->capacity < size)) {
        free_batch(self);
        self = NULL;
        size += size / 4; /* sizes vary, and freeing stalls the device */
    }
    if (!status && !self) status = create_batch(pool, size, &self, err);
    if (status) return status;
    self->batch = (hr_batch){.references = 1, .destroy = released};
    self->owners = 2;
    *taken = self;
    return HR_OK;
}
