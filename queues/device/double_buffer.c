#include "queues/device/double_buffer.h"

#include "core/base/clock.h"
#include "core/threads/pool.h"
#include "queues/device/uploader.h"

#include <headrace/device.h>

/* One result of the input's next(). */
typedef struct result {
    hr_status status;
    hr_batch *batch;
    hr_position after;
} result;

typedef struct double_buffer {
    hr_stage stage;
    hr_stage *input;
    hr_double_buffer_options options;
    hr_uploader *uploader; /* NULL without a device */
    pthread_t thread;
    bool has_thread;

    /* The consumer's own. */
    hr_position position;
    hr_error failure;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool wanted;  /* the thread should read on */
    bool reading; /* it is using the input or the uploader */
    bool closing;
    hr_error error; /* of the failure in the ring, which is always its last result */
    int first, count;
    result ring[];
} double_buffer;

static result read_one(double_buffer *self)
{
    result read = {0};
    read.status = hr_stage_next(self->input, &read.batch, &self->error);
    read.after = hr_stage_position(self->input);
    if (read.status == HR_OK && self->uploader) {
        hr_trace_span span = hr_trace_begin(self->options.trace, "queue upload");
        read.status = hr_uploader_send(self->uploader, read.batch, &read.batch, &self->error);
        hr_trace_end(span);
    }
    return read;
}

static void *read_ahead(void *data)
{
    double_buffer *self = data;
    int depth = self->options.depth;
    pthread_mutex_lock(&self->lock);
    while (!self->closing) {
        if (!self->wanted || self->count == depth) {
            pthread_cond_wait(&self->changed, &self->lock);
            continue;
        }
        self->reading = true;
        pthread_mutex_unlock(&self->lock);
        result read = read_one(self);

        pthread_mutex_lock(&self->lock);
        self->ring[(self->first + self->count++) % depth] = read;
        if (read.status != HR_OK) self->wanted = false;
        pthread_cond_broadcast(&self->changed);
        pthread_mutex_unlock(&self->lock);
        /* The newest upload stays in flight, so that the bus is busy while this thread wakes. */
        if (self->uploader) hr_uploader_settle(self->uploader, read.status == HR_OK);

        pthread_mutex_lock(&self->lock);
        self->reading = false;
        if (!self->wanted) pthread_cond_broadcast(&self->changed);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static result pop(double_buffer *self)
{
    result oldest = self->ring[self->first];
    self->first = (self->first + 1) % self->options.depth;
    self->count--;
    return oldest;
}

bool hr_double_buffer_wait(hr_stage *stage, int64_t deadline)
{
    double_buffer *self = (double_buffer *)stage;
    if (self->failure.status) return true;
    pthread_mutex_lock(&self->lock);
    if (!self->count) {
        hr_trace_span span = hr_trace_begin(self->options.trace, "wait for double buffer");
        self->wanted = true;
        pthread_cond_broadcast(&self->changed);
        while (!self->count && hr_cond_wait_until(&self->changed, &self->lock, deadline)) {
        }
        hr_trace_end(span);
    }
    bool ready = self->count > 0;
    pthread_mutex_unlock(&self->lock);
    return ready;
}

static result take(double_buffer *self)
{
    hr_double_buffer_wait(&self->stage, 0);
    pthread_mutex_lock(&self->lock);
    result taken = pop(self);
    if (taken.status < 0) self->failure = self->error;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return taken;
}

static hr_status next(hr_stage *stage, hr_batch **batch, hr_error *err)
{
    double_buffer *self = (double_buffer *)stage;
    *batch = NULL;
    if (self->failure.status) return hr_error_copy(err, &self->failure);
    result taken = take(self);
    if (taken.status == HR_OK && self->uploader)
        taken.status = hr_batch_use_stream(taken.batch, self->options.stream, &self->failure);
    if (taken.status < 0) {
        hr_batch_release(taken.batch);
        self->failure.status = taken.status;
        return hr_error_copy(err, &self->failure);
    }
    self->position = taken.after;
    *batch = taken.batch;
    return taken.status;
}

/* Leaves the thread idle and the ring empty. */
static void stop_reading(double_buffer *self)
{
    pthread_mutex_lock(&self->lock);
    self->wanted = false;
    while (self->reading) pthread_cond_wait(&self->changed, &self->lock);
    while (self->count) hr_batch_release(pop(self).batch);
    pthread_mutex_unlock(&self->lock);
}

static hr_status reset(hr_stage *stage, const hr_position *position, hr_error *err)
{
    double_buffer *self = (double_buffer *)stage;
    stop_reading(self);
    /* What was read ahead is gone, so after a failed reset the stream must not go on. */
    self->failure.status = hr_stage_reset(self->input, position, &self->failure);
    if (self->failure.status) return hr_error_copy(err, &self->failure);
    self->position = hr_stage_position(self->input);
    return HR_OK;
}

static hr_position current_position(const hr_stage *stage)
{
    return ((const double_buffer *)stage)->position;
}

static void close_stage(hr_stage *stage)
{
    double_buffer *self = (double_buffer *)stage;
    stop_reading(self);
    pthread_mutex_lock(&self->lock);
    self->closing = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    if (self->has_thread) pthread_join(self->thread, NULL);
    hr_uploader_close(self->uploader);
    hr_stage_close(self->input);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    hr_free(self);
}

hr_status hr_double_buffer_open(hr_stage *input, const hr_double_buffer_options *options,
                                hr_stage **stage, hr_error *err)
{
    static const hr_stage_ops ops = {
        .next = next, .reset = reset, .position = current_position, .close = close_stage};
    *stage = NULL;
    int depth = HR_MAX(options->depth, 2);
    double_buffer *self = hr_calloc(1, sizeof *self + (size_t)depth * sizeof(result));
    if (!self) {
        hr_stage_close(input);
        return hr_no_memory(err);
    }
    self->stage.ops = &ops;
    self->input = input;
    self->options = *options;
    self->options.depth = depth;
    self->position = hr_stage_position(input);
    pthread_mutex_init(&self->lock, NULL);
    hr_cond_init(&self->changed);

    hr_status status = HR_OK;
    if (options->device) status = hr_uploader_open(&self->options, &self->uploader, err);
    if (!status) status = hr_thread_start(&self->thread, read_ahead, self, err);
    self->has_thread = !status;
    if (status)
        close_stage(&self->stage);
    else
        *stage = &self->stage;
    return status;
}
