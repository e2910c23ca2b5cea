/* Copies a batch, or one of its fields, from its device to the host. */
#include "queues/device/device_batch.h"

#include <headrace/device.h>

typedef struct host_copy {
    hr_batch batch;
    hr_arena arena; /* all but the elements */
} host_copy;

static void free_copy(hr_batch *batch)
{
    host_copy *copy = (host_copy *)batch;
    for (int field = 0; field < batch->field_count; field++) hr_free(batch->tensors[field].data);
    hr_arena_free(&copy->arena);
    hr_free(copy);
}

/* Gives `copy` the names, shapes and offsets of `batch`, and room for the elements. */
static bool describe_copy(host_copy *copy, const hr_batch *batch)
{
    size_t count = (size_t)batch->field_count;
    const char **names = hr_arena_calloc(&copy->arena, count, sizeof *names);
    hr_tensor *tensors = hr_arena_calloc(&copy->arena, count, sizeof *tensors);
    if (!names || !tensors) return false;
    copy->batch.names = names;
    copy->batch.tensors = tensors;
    copy->batch.field_count = batch->field_count;
    for (size_t field = 0; field < count; field++) {
        hr_tensor *tensor = &tensors[field];
        *tensor = batch->tensors[field];
        tensor->device = NULL;
        memset(tensor->device_lod, 0, sizeof tensor->device_lod);
        tensor->data = hr_malloc_aligned(hr_tensor_bytes(tensor) + HR_PAD);
        names[field] = hr_arena_strdup(&copy->arena, batch->names[field]);
        if (!tensor->data || !names[field]) return false;
        for (int level = 0; level < tensor->lod_levels; level++) {
            size_t size = tensor->lod[level].count * sizeof(int64_t);
            void *items = hr_arena_alloc(&copy->arena, size);
            if (!items) return false;
            tensor->lod[level].items = memcpy(items, tensor->lod[level].items, size);
        }
    }
    return true;
}

static hr_status copy_elements(const hr_batch *from, hr_event *ready, hr_batch *to, hr_error *err)
{
    hr_device *device = from->tensors[0].device;
    hr_device_stream *stream = NULL;
    hr_event *copied = NULL;
    hr_status status = device->ops->stream_create(device, &stream, err);
    if (!status) status = device->ops->event_create(device, &copied, err);
    if (!status) status = hr_device_stream_wait(device, stream, ready, err);
    for (int field = 0; !status && field < to->field_count; field++) {
        const hr_tensor *tensor = &from->tensors[field];
        size_t size = hr_tensor_bytes(tensor);
        if (size)
            status = device->ops->copy(device, stream, HR_TO_HOST, to->tensors[field].data,
                                       tensor->data, size, err);
    }
    if (copied) {
        hr_status finished = hr_device_stream_finish(device, stream, copied, status ? NULL : err);
        if (!status) status = finished;
    }
    device->ops->event_free(device, copied);
    device->ops->stream_free(device, stream);
    return status;
}

static hr_status download(hr_batch *batch, int first, int count, hr_batch **host, hr_error *err)
{
    *host = NULL;
    const hr_device_batch *from = hr_as_device_batch(batch);
    if (!from || !from->memory || !count) {
        *host = hr_batch_retain(batch);
        return HR_OK;
    }
    hr_status status = hr_device_batch_check_process(from, err);
    if (status) return status;
    host_copy *copy = hr_calloc(1, sizeof *copy);
    if (!copy) return hr_no_memory(err);
    copy->batch = (hr_batch){.references = 1, .size = batch->size, .destroy = free_copy};
    const hr_batch wanted = {
        .names = batch->names + first, .tensors = batch->tensors + first, .field_count = count};
    status = describe_copy(copy, &wanted) ? copy_elements(&wanted, from->ready, &copy->batch, err)
                                          : hr_no_memory(err);
    if (status)
        free_copy(&copy->batch);
    else
        *host = &copy->batch;
    return status;
}

hr_status hr_batch_to_host(hr_batch *batch, hr_batch **host, hr_error *err)
{
    return download(batch, 0, batch->field_count, host, err);
}

hr_status hr_batch_field_to_host(hr_batch *batch, const char *name, hr_batch **host, hr_error *err)
{
    const hr_tensor *tensor = hr_batch_get(batch, name);
    if (tensor) return download(batch, (int)(tensor - batch->tensors), 1, host, err);
    *host = NULL;
    return hr_fail(err, HR_EINVAL, "the batch has no field %s", hr_quote(name, strlen(name)).text);
}
