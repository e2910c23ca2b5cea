#include "queues/device/uploader.h"

#include "core/base/clock.h"
#include "queues/device/device_batch.h"
#include "queues/device/expand_kernel.h"

#include <headrace/device.h>

HR_DECLARE_IMAGE(expand);
static const hr_kernel expand_kernel = HR_KERNEL_INIT(hr_expand, expand);

struct hr_uploader {
    const hr_double_buffer_options *options;
    hr_device *device;
    hr_device_stream *stream;
    hr_device_batch_pool *pool;
    hr_device_batch *in_flight[2]; /* oldest first */
    int in_flight_count;
    hr_error failure; /* of a wait, after which nothing more is sent */
};

/* A batch's device memory holds its side buffer, then each tensor, then the expanded one. */
typedef struct layout {
    size_t side, total;
    int expanded; /* a field, or -1 */
} layout;

static size_t aligned(size_t size)
{
    return (size + HR_ALIGN - 1) / HR_ALIGN * HR_ALIGN;
}

static size_t table_bytes(const hr_expansion *expansion)
{
    return (size_t)expansion->channels * (UINT8_MAX + 1) * hr_item_size(expansion->dtype);
}

static layout plan(const hr_batch *host, const hr_expansion *expansion)
{
    layout planned = {.expanded = -1};
    for (int field = 0; field < host->field_count; field++) {
        const hr_tensor *tensor = &host->tensors[field];
        size_t bytes = hr_tensor_bytes(tensor);
        planned.total += aligned(bytes);
        for (int level = 0; level < tensor->lod_levels; level++)
            planned.side += aligned(tensor->lod[level].count * sizeof(int64_t));
        if (expansion && strcmp(host->names[field], expansion->field) == 0) {
            planned.expanded = field;
            planned.side += table_bytes(expansion);
            planned.total += aligned(bytes * hr_item_size(expansion->dtype));
        }
    }
    planned.total = HR_MAX(planned.total + planned.side, HR_ALIGN);
    return planned;
}

/* Appends to the side buffer, which has room, and returns the offset. */
static size_t add_side(hr_device_batch *sent, const void *data, size_t size)
{
    size_t offset = sent->side.size;
    memcpy(sent->side.data + offset, data, size);
    memset(sent->side.data + offset + size, 0, aligned(size) - size);
    sent->side.size += aligned(size);
    return offset;
}

/* Copies all but the elements, so that the batch does not need its source for long. */
static hr_status describe(hr_uploader *self, hr_device_batch *sent, layout planned, hr_error *err)
{
    const hr_batch *host = sent->source;
    size_t count = (size_t)host->field_count, offset = planned.side;
    const char **names = hr_arena_calloc(&sent->arena, count, sizeof *names);
    hr_tensor *tensors = hr_arena_calloc(&sent->arena, count, sizeof *tensors);
    if (!names || !tensors) return hr_no_memory(err);
    if (planned.side && !hr_buf_room(&sent->side, planned.side))
        return hr_fail(err, HR_ENOMEM, "%s: out of page-locked memory", self->device->name);
    const hr_expansion *expansion = self->options->expansion;
    if (planned.expanded >= 0) add_side(sent, expansion->table, table_bytes(expansion));

    for (size_t field = 0; field < count; field++) {
        names[field] = hr_arena_strdup(&sent->arena, host->names[field]);
        if (!names[field]) return hr_no_memory(err);
        hr_tensor *tensor = &tensors[field];
        *tensor = host->tensors[field];
        tensor->device = self->device;
        tensor->data = sent->memory + offset;
        offset += aligned(hr_tensor_bytes(tensor));
        for (int level = 0; level < tensor->lod_levels; level++) {
            hr_offsets *lod = &tensor->lod[level];
            size_t at = add_side(sent, lod->items, lod->count * sizeof(int64_t));
            lod->items = (const int64_t *)(void *)(sent->side.data + at);
            tensor->device_lod[level] = (const int64_t *)(void *)(sent->memory + at);
        }
    }
    sent->batch.names = names;
    sent->batch.tensors = tensors;
    sent->batch.field_count = host->field_count;
    return HR_OK;
}

static void note_time(void *time)
{
    *(int64_t *)time = hr_now();
}

static hr_status queue_time(hr_uploader *self, int64_t *time, hr_error *err)
{
    if (!self->options->trace) return HR_OK;
    return self->device->ops->call(self->device, self->stream, note_time, time, err);
}

static hr_status queue_copy(hr_uploader *self, void *to, const void *from, size_t size,
                            hr_error *err)
{
    if (!size) return HR_OK;
    return self->device->ops->copy(self->device, self->stream, HR_TO_DEVICE, to, from, size, err);
}

static hr_status queue_expansion(hr_uploader *self, hr_device_batch *sent, layout planned,
                                 hr_error *err)
{
    const hr_expansion *expansion = self->options->expansion;
    hr_tensor *tensor = &sent->batch.tensors[planned.expanded];
    size_t count = hr_tensor_bytes(tensor), item_size = hr_item_size(expansion->dtype);
    hr_expand_args args = {.in = tensor->data,
                           .table = sent->memory,
                           .out = sent->memory + planned.total - aligned(count * item_size),
                           .plane = 1,
                           .channels = expansion->channels,
                           .item_size = (int)item_size};
    tensor->data = args.out;
    tensor->dtype = expansion->dtype;
    if (expansion->planar) {
        for (int d = tensor->rank - 1; d > 1; d--) {
            tensor->shape[d] = tensor->shape[d - 1];
            args.plane *= tensor->shape[d];
        }
        tensor->shape[1] = expansion->channels;
    }
    hr_status status = self->device->ops->launch(self->device, self->stream, &expand_kernel, &args,
                                                 (int64_t)count / args.channels, err);
    return status ? status : queue_time(self, &sent->times[2], err);
}

static hr_status queue_upload(hr_uploader *self, hr_device_batch *sent, layout planned,
                              hr_error *err)
{
    const hr_batch *host = sent->source;
    memset(sent->times, 0, sizeof sent->times);
    hr_status status = describe(self, sent, planned, err);
    if (!status) status = queue_time(self, &sent->times[0], err);
    if (!status) status = queue_copy(self, sent->memory, sent->side.data, sent->side.size, err);
    for (int field = 0; !status && field < host->field_count; field++)
        status = queue_copy(self, sent->batch.tensors[field].data, host->tensors[field].data,
                            hr_tensor_bytes(&host->tensors[field]), err);
    if (!status) status = queue_time(self, &sent->times[1], err);
    if (!status && planned.expanded >= 0) status = queue_expansion(self, sent, planned, err);
    return status ? status
                  : self->device->ops->record(self->device, self->stream, sent->ready, err);
}

/* The upload has run, so the host batch may be overwritten. */
static void finish(hr_device_batch *sent)
{
    hr_batch_release(sent->source);
    sent->source = NULL;
    hr_device_batch_done(sent);
}

hr_status hr_uploader_send(hr_uploader *self, hr_batch *input, hr_batch **sent, hr_error *err)
{
    *sent = NULL;
    hr_batch *host;
    hr_status status = self->failure.status ? hr_error_copy(err, &self->failure)
                                            : hr_batch_to_host(input, &host, err);
    hr_batch_release(input);
    if (status) return status;

    bool stays = self->options->stay_on_host;
    layout planned = stays ? (layout){0} : plan(host, self->options->expansion);
    hr_device_batch *made;
    status = hr_device_batch_pool_take(self->pool, planned.total, self->stream, &made, err);
    if (status) {
        hr_batch_release(host);
        return status;
    }
    made->source = host;
    made->batch.size = host->size;
    if (stays) {
        made->batch.names = host->names;
        made->batch.tensors = host->tensors;
        made->batch.field_count = host->field_count;
        hr_device_batch_done(made);
    } else {
        status = queue_upload(self, made, planned, err);
        if (status) {
            /* Some of its copies may have been queued. */
            (void)hr_device_stream_finish(self->device, self->stream, made->ready, NULL);
            hr_batch_release(&made->batch);
            finish(made);
            return status;
        }
        self->in_flight[self->in_flight_count++] = made;
    }
    *sent = &made->batch;
    return HR_OK;
}

void hr_uploader_settle(hr_uploader *self, bool but_newest)
{
    int kept = but_newest ? 1 : 0;
    while (self->in_flight_count > kept) {
        hr_device_batch *sent = self->in_flight[0];
        self->in_flight[0] = self->in_flight[1];
        self->in_flight_count--;
        if (hr_host_wait(self->device, sent->ready, &self->failure)) {
            /* The copy may still be running, so the batch keeps its source until it is freed. */
            hr_device_batch_done(sent);
            continue;
        }
        const int64_t *times = sent->times;
        const char *row = self->device->name;
        hr_trace_add(self->options->trace, row, "copy", times[0], times[1]);
        if (times[2]) hr_trace_add(self->options->trace, row, "expand", times[1], times[2]);
        finish(sent);
    }
}

hr_status hr_uploader_open(const hr_double_buffer_options *options, hr_uploader **uploader,
                           hr_error *err)
{
    hr_uploader *self = hr_calloc(1, sizeof *self);
    if (!self) return hr_no_memory(err);
    self->options = options;
    self->device = options->device;
    self->pool = hr_device_batch_pool_create(self->device, options->depth + 1);
    hr_status status = self->pool ? HR_OK : hr_no_memory(err);
    if (!status) status = self->device->ops->stream_create(self->device, &self->stream, err);
    if (status)
        hr_uploader_close(self);
    else
        *uploader = self;
    return status;
}

void hr_uploader_close(hr_uploader *self)
{
    if (!self) return;
    hr_uploader_settle(self, false);
    hr_device_batch_pool_close(self->pool);
    self->device->ops->stream_free(self->device, self->stream);
    hr_free(self);
}
