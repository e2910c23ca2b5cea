#include "pipeline/relay.h"

#include "core/base/buf.h"
#include "core/base/clock.h"
#include "queues/device/double_buffer.h"

#include <pthread.h>

/* What came with one result of the pipeline. */
typedef struct report {
    hr_engine_counts added;
    hr_buf skips; /* their messages, each with its NUL */
} report;

/* The stage that the double buffer reads. */
typedef struct tap {
    hr_stage stage;
    hr_relay *relay;
} tap;

struct hr_relay {
    hr_stage stage;
    hr_pipeline *pipeline;
    hr_stage *buffer;
    void (*on_skip)(void *data, const hr_error *why);
    void *on_skip_data;

    /* The consumer's own. */
    hr_engine_counts counts;
    bool failed;

    /* The buffer's thread's own. */
    tap tap;
    hr_buf skips;
    bool lost_skip;

    pthread_mutex_t lock;
    int first, count, capacity;
    report reports[];
};

static hr_stage *input_of(const hr_stage *stage)
{
    return hr_pipeline_stage(((const tap *)stage)->relay->pipeline);
}

static void add_counts(hr_engine_counts *total, hr_engine_counts counts, int sign)
{
    total->batches += sign * counts.batches;
    total->samples += sign * counts.samples;
    total->skipped += sign * counts.skipped;
    total->bytes += sign * counts.bytes;
}

static void keep_skip(void *data, const hr_error *why)
{
    hr_relay *self = data;
    self->lost_skip |= !hr_buf_append(&self->skips, why->message, strlen(why->message) + 1);
}

static hr_status tap_next(hr_stage *stage, hr_batch **batch, hr_error *err)
{
    hr_relay *self = ((tap *)stage)->relay;
    hr_engine_counts before = hr_pipeline_progress(self->pipeline).counts;
    hr_status status = hr_stage_next(input_of(stage), batch, err);
    report made = {hr_pipeline_progress(self->pipeline).counts, self->skips};
    add_counts(&made.added, before, -1);
    self->skips = (hr_buf){0};
    pthread_mutex_lock(&self->lock);
    self->reports[(self->first + self->count++) % self->capacity] = made;
    pthread_mutex_unlock(&self->lock);
    if (!self->lost_skip) return status;
    self->lost_skip = false;
    hr_batch_release(*batch);
    *batch = NULL;
    return hr_no_memory(err);
}

static report take_report(hr_relay *self)
{
    pthread_mutex_lock(&self->lock);
    report oldest = self->reports[self->first];
    self->first = (self->first + 1) % self->capacity;
    self->count--;
    pthread_mutex_unlock(&self->lock);
    return oldest;
}

/* The buffer's thread is idle. */
static void drop_reports(hr_relay *self)
{
    while (self->count) {
        report dropped = take_report(self);
        hr_buf_free(&dropped.skips);
    }
}

static hr_status tap_reset(hr_stage *stage, const hr_position *position, hr_error *err)
{
    drop_reports(((tap *)stage)->relay);
    return hr_stage_reset(input_of(stage), position, err);
}

static hr_position tap_position(const hr_stage *stage)
{
    return hr_stage_position(input_of(stage));
}

static void tap_close(hr_stage *stage)
{
    hr_stage_close(input_of(stage));
}

static void tell_skips(const hr_relay *self, const hr_buf *skips)
{
    for (size_t at = 0; at < skips->size;) {
        hr_error why = {.status = HR_EDATA};
        size_t size = strlen((const char *)skips->data + at) + 1;
        memcpy(why.message, skips->data + at, size);
        self->on_skip(self->on_skip_data, &why);
        at += size;
    }
}

static hr_status next(hr_stage *stage, hr_batch **batch, hr_error *err)
{
    hr_relay *self = (hr_relay *)stage;
    int64_t start = hr_now();
    hr_status status = hr_stage_next(self->buffer, batch, err);
    if (self->failed) return status; /* a repeat, which has no report */
    self->failed = status < 0;
    self->counts.waited += hr_now() - start;
    report taken = take_report(self);
    if (self->failed) taken.added = (hr_engine_counts){.skipped = taken.added.skipped};
    add_counts(&self->counts, taken.added, 1);
    tell_skips(self, &taken.skips);
    hr_buf_free(&taken.skips);
    return status;
}

hr_status hr_relay_next(hr_relay *relay, int64_t deadline, hr_batch **batch, hr_error *err)
{
    int64_t start = hr_now();
    bool ready = hr_double_buffer_wait(relay->buffer, deadline);
    relay->counts.waited += hr_now() - start;
    *batch = NULL;
    return ready ? next(&relay->stage, batch, err) : HR_PENDING;
}

static hr_status reset(hr_stage *stage, const hr_position *position, hr_error *err)
{
    hr_relay *self = (hr_relay *)stage;
    hr_status status = hr_stage_reset(self->buffer, position, err);
    self->failed = status < 0;
    return status;
}

static hr_position position(const hr_stage *stage)
{
    return hr_stage_position(((const hr_relay *)stage)->buffer);
}

static void close_relay(hr_stage *stage)
{
    hr_relay *self = (hr_relay *)stage;
    if (self->buffer) hr_pipeline_hang_up(self->pipeline);
    hr_stage_close(self->buffer);
    drop_reports(self);
    pthread_mutex_destroy(&self->lock);
    hr_free(self);
}

static hr_status open_stages(hr_relay *self, hr_reader_options options,
                             hr_double_buffer_options buffer, hr_error *err)
{
    static const hr_stage_ops tap_ops = {tap_next, tap_reset, tap_position, tap_close};
    self->tap = (tap){{&tap_ops}, self};
    self->on_skip = options.on_skip;
    self->on_skip_data = options.on_skip_data;
    options.on_skip = options.on_skip ? keep_skip : NULL;
    options.on_skip_data = self;
    hr_destination destination = {&buffer.device->pinned, .expands = !buffer.stay_on_host};
    hr_status status = hr_pipeline_open(&options, &destination, &self->pipeline, err);
    if (status) return status;
    buffer.expansion = hr_pipeline_expansion(self->pipeline);
    buffer.trace = hr_pipeline_trace(self->pipeline);
    return hr_double_buffer_open(&self->tap.stage, &buffer, &self->buffer, err);
}

hr_status hr_relay_open(const hr_reader_options *options, hr_device *device, bool stay_on_host,
                        hr_relay **relay, hr_error *err)
{
    static const hr_stage_ops ops = {next, reset, position, close_relay};
    hr_double_buffer_options buffer = {.depth = (int)HR_MAX(options->prefetch, 2),
                                       .device = device,
                                       .stay_on_host = stay_on_host,
                                       .stream = options->stream};
    /* The buffer reads on as soon as a batch is taken, which is before its report is. */
    int capacity = buffer.depth + 1;
    hr_relay *self = hr_calloc(1, sizeof *self + (size_t)capacity * sizeof(report));
    if (!self) return hr_no_memory(err);
    self->stage.ops = &ops;
    self->capacity = capacity;
    pthread_mutex_init(&self->lock, NULL);
    hr_status status = open_stages(self, *options, buffer, err);
    if (status)
        close_relay(&self->stage);
    else
        *relay = self;
    return status;
}

hr_stage *hr_relay_stage(hr_relay *relay)
{
    return &relay->stage;
}

hr_pipeline *hr_relay_pipeline(hr_relay *relay)
{
    return relay->pipeline;
}

hr_progress hr_relay_progress(const hr_relay *relay)
{
    return (hr_progress){relay->counts, hr_stage_position(relay->buffer).epoch};
}
