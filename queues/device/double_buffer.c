#include "queues/device/double_buffer.h"

#include "core/base/buf.h"
#include "core/base/clock.h"
#include "core/threads/pool.h"
#include "queues/device/uploader.h"

#include <headrace/device.h>

/* One result of the input's next(), held back until the consumer gets that far. */
typedef struct result {
    hr_status status;
    hr_batch *batch;
    hr_position after;
    hr_stage_counts counts;
    hr_buf skips;   /* the messages of the records skipped on the way, each with its NUL */
    bool lost_skip; /* there was no memory for one */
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

    pthread_mutex_t lock; /* of all that follows */
    pthread_cond_t changed;
    bool wanted;  /* the thread should read on */
    bool reading; /* it is using the input or the uploader */
    bool closing;
    hr_error error; /* of the failure in the ring, which is always its last result */
    int first, count;
    result ring[];
} double_buffer;

static void keep_skip(void *data, const hr_error *why)
{
    result *read = data;
    if (!hr_buf_append(&read->skips, why->message, strlen(why->message) + 1))
        read->lost_skip = true;
}

static result read_one(double_buffer *self)
{
    result read = {0};
    hr_stage_result given = {.on_skip = self->options.keeps_skips ? keep_skip : NULL,
                             .on_skip_data = &read};
    read.status = hr_stage_read(self->input, 0, &given, &self->error);
    read.after = hr_stage_position(self->input);
    read.counts = given.counts;
    if (read.lost_skip) {
        hr_batch_release(given.batch);
        read.status = hr_no_memory(&self->error);
    } else if (read.status == HR_OK && self->uploader) {
        hr_trace_span span = hr_trace_begin(self->options.trace, "queue upload");
        read.status = hr_uploader_send(self->uploader, given.batch, &read.batch, &self->error);
        hr_trace_end(span);
    } else {
        read.batch = given.batch;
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
        self->ring[(self->first + self->count) % depth] = read;
        self->count++;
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

/* Called with the lock held. */
static void wait_for_result(double_buffer *self, int64_t deadline)
{
    hr_trace_span span = hr_trace_begin(self->options.trace, "wait for double buffer");
    self->wanted = true;
    pthread_cond_broadcast(&self->changed);
    bool in_time = true;
    while (!self->count && in_time)
        in_time = hr_cond_wait_until(&self->changed, &self->lock, deadline);
    hr_trace_end(span);
}

/* False if the deadline came first. */
static bool take(double_buffer *self, int64_t deadline, result *taken)
{
    pthread_mutex_lock(&self->lock);
    if (!self->count) wait_for_result(self, deadline);
    bool ready = self->count > 0;
    if (ready) {
        *taken = pop(self);
        if (taken->status < 0) self->failure = self->error;
        pthread_cond_broadcast(&self->changed);
    }
    pthread_mutex_unlock(&self->lock);
    return ready;
}

/* The input's wait is left out, since it was not the consumer's. */
static void pass_on_counts_and_skips(result *taken, hr_stage_result *out)
{
    out->counts.skipped += taken->counts.skipped;
    if (taken->status >= 0) {
        out->counts.batches += taken->counts.batches;
        out->counts.samples += taken->counts.samples;
        out->counts.bytes += taken->counts.bytes;
    }
    for (size_t at = 0; out->on_skip && at < taken->skips.size;) {
        const char *message = (const char *)taken->skips.data + at;
        size_t size = strlen(message) + 1;
        hr_error why = {.status = HR_EDATA};
        memcpy(why.message, message, size);
        out->on_skip(out->on_skip_data, &why);
        at += size;
    }
    hr_buf_free(&taken->skips);
}

/* The thread has not been asked to read yet, so it does not use the uploader. */
static hr_status start_device(double_buffer *self, hr_error *err)
{
    hr_double_buffer_options *options = &self->options;
    hr_status status = options->get_device(options->device_name, &options->device, err);
    return status ? status : hr_uploader_open(options, &self->uploader, err);
}

static hr_status next(hr_stage *stage, int64_t deadline, hr_stage_result *out, hr_error *err)
{
    double_buffer *self = (double_buffer *)stage;
    if (!self->failure.status && self->options.get_device && !self->uploader)
        self->failure.status = start_device(self, &self->failure);
    if (self->failure.status) return hr_error_copy(err, &self->failure);
    int64_t start = hr_now();
    result taken;
    bool ready = take(self, deadline, &taken);
    if (ready && taken.status == HR_OK && self->uploader)
        taken.status = hr_batch_use_stream(taken.batch, self->options.stream, &self->failure);
    out->counts.waited += hr_now() - start;
    if (!ready) return HR_PENDING;
    if (taken.status < 0) {
        hr_batch_release(taken.batch);
        self->failure.status = taken.status;
        hr_error_copy(err, &self->failure);
    } else {
        self->position = taken.after;
        out->batch = taken.batch;
    }
    pass_on_counts_and_skips(&taken, out);
    return taken.status;
}

/* Leaves the thread idle and the ring empty. */
static void stop_reading(double_buffer *self)
{
    pthread_mutex_lock(&self->lock);
    self->wanted = false;
    while (self->reading) pthread_cond_wait(&self->changed, &self->lock);
    while (self->count) {
        result dropped = pop(self);
        hr_batch_release(dropped.batch);
        hr_buf_free(&dropped.skips);
    }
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
