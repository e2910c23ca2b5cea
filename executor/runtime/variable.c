#include "executor/runtime/variable.h"

#include <stdio.h>

/* Bounds the product of any of a tensor's sizes, also when another is 0. */
#define MAX_ELEMENTS ((int64_t)1 << 44)

hr_status hr_fence_wait(hr_fence *fence, hr_device *device, hr_error *err)
{
    if (fence->device != device) {
        hr_fence_free(fence);
        hr_status status = device->ops->event_create(device, &fence->event, err);
        if (status) return status;
        fence->device = device;
    }
    return hr_device_stream_finish(device, NULL, fence->event, err);
}

void hr_fence_free(hr_fence *fence)
{
    if (fence->device) fence->device->ops->event_free(fence->device, fence->event);
    *fence = (hr_fence){0};
}

void hr_memory_free(hr_memory *memory)
{
    if (memory->device) {
        hr_fence fence = {0};
        (void)hr_fence_wait(&fence, memory->device, NULL);
        hr_fence_free(&fence);
        memory->device->ops->free(memory->device, HR_MEMORY_DEVICE, memory->data);
    } else {
        hr_free(memory->data);
    }
    *memory = (hr_memory){0};
}

static hr_status reserve(hr_memory *memory, hr_device *device, size_t size, hr_error *err)
{
    if (memory->data && memory->device == device && size <= memory->capacity) return HR_OK;
    /* Memory that had to grow, as for ragged batches, will have to again. The old is kept until the
     * new is there, because other variables may count on its size. */
    hr_memory larger = {.capacity = HR_MAX(memory->data ? size + size / 4 : size, 1),
                        .device = device};
    if (device) {
        hr_status status =
            device->ops->alloc(device, HR_MEMORY_DEVICE, larger.capacity, &larger.data, err);
        if (status) return status;
    } else {
        larger.data = hr_malloc_aligned(larger.capacity);
        if (!larger.data)
            return hr_fail(err, HR_ENOMEM, "out of memory for a tensor of %zu bytes", size);
    }
    hr_memory_free(memory);
    *memory = larger;
    return HR_OK;
}

hr_status hr_check_size(const hr_tensor *tensor, bool unknown_sizes, hr_error *err)
{
    int64_t product = 1;
    for (int d = 0; d < tensor->rank; d++)
        if ((tensor->shape[d] < 0 && !unknown_sizes) ||
            __builtin_mul_overflow(product, HR_MAX(tensor->shape[d], 1), &product) ||
            product > MAX_ELEMENTS)
            return hr_fail(err, HR_EINVAL, "no tensor can have the shape %s",
                           hr_shape_text(tensor->shape, tensor->rank).text);
    return HR_OK;
}

static bool same_form(const hr_variable *variable, const hr_tensor *like, bool nhwc)
{
    const hr_tensor *tensor = &variable->tensor;
    if (tensor->dtype != like->dtype || tensor->rank != like->rank || variable->nhwc != nhwc ||
        tensor->device != like->device || tensor->lod_levels || like->lod_levels ||
        variable->sparse)
        return false;
    for (int d = 0; d < like->rank; d++)
        if (tensor->shape[d] != like->shape[d]) return false;
    return true;
}

/* Points `tensor` at a copy of its offsets, unless they are the variable's already. */
static bool copy_lod(hr_variable *variable, hr_tensor *tensor)
{
    if (!tensor->lod_levels || tensor->lod[0].items == (void *)variable->offsets.data) return true;
    size_t count = 0;
    for (int level = 0; level < tensor->lod_levels; level++) count += tensor->lod[level].count;
    int64_t *items = hr_buf_room(&variable->offsets, count * sizeof *items);
    for (int level = 0; items && level < tensor->lod_levels; level++) {
        hr_offsets *offsets = &tensor->lod[level];
        offsets->items = memcpy(items, offsets->items, offsets->count * sizeof *items);
        items += offsets->count;
    }
    return items != NULL;
}

static void let_go(hr_variable *variable)
{
    if (variable->held) hr_batch_release(variable->held);
    hr_object_release(variable->object);
    variable->held = NULL;
    variable->object = NULL;
}

static void adopt(hr_variable *variable, const hr_tensor *tensor, bool nhwc, hr_memory *memory)
{
    if (variable->memory != memory || !same_form(variable, tensor, nhwc)) {
        variable->form++;
        variable->tensor = *tensor;
        variable->memory = memory;
        variable->nhwc = nhwc;
        variable->sparse = false;
    }
    variable->tensor.data = memory->data;
    variable->version++;
    let_go(variable);
}

hr_status hr_variable_shape(hr_variable *variable, const hr_tensor *like, bool nhwc, hr_error *err)
{
    hr_tensor tensor = *like;
    memset(tensor.device_lod, 0, sizeof tensor.device_lod);
    hr_memory *host = variable->planned ? variable->planned : &variable->host;
    hr_memory *memory = tensor.device ? &variable->device : host;
    hr_status status = hr_check_size(&tensor, false, err);
    if (status) return status;
    status = reserve(memory, tensor.device, hr_tensor_bytes(&tensor), err);
    if (!status && !copy_lod(variable, &tensor)) status = hr_no_memory(err);
    if (status)
        hr_variable_clear(variable);
    else
        adopt(variable, &tensor, nhwc, memory);
    return status;
}

hr_status hr_variable_shape_rows(hr_variable *variable, const hr_tensor *values, int64_t height,
                                 hr_error *err)
{
    if (!hr_buf_room(&variable->rows, (size_t)values->shape[0] * sizeof(int64_t)))
        return hr_no_memory(err);
    hr_status status = hr_variable_shape(variable, values, false, err);
    if (status) return status;
    variable->form++;
    variable->sparse = true;
    variable->height = height;
    return HR_OK;
}

void hr_variable_view(hr_variable *variable, const hr_tensor *tensor, bool nhwc, hr_batch *holder)
{
    if (holder) hr_batch_retain(holder);
    variable->borrowed.data = tensor->data;
    adopt(variable, tensor, nhwc, &variable->borrowed);
    variable->held = holder;
}

hr_status hr_variable_set(hr_variable *variable, const hr_tensor *tensor, bool nhwc,
                          hr_device *device, hr_fence *fence, hr_error *err)
{
    hr_tensor from = *tensor, like = *tensor;
    if (device && from.device && device != from.device)
        return hr_fail(err, HR_EDEVICE, "no copy from %s to %s", from.device->name, device->name);
    like.device = device;
    hr_status status = hr_variable_shape(variable, &like, nhwc, err);
    size_t size = status ? 0 : hr_tensor_bytes(&like);
    if (!size || variable->tensor.data == from.data) return status;
    hr_device *mover = device ? device : from.device;
    if (!mover) {
        memmove(variable->tensor.data, from.data, size);
        return HR_OK;
    }
    hr_direction way = !device ? HR_TO_HOST : from.device ? HR_WITHIN_DEVICE : HR_TO_DEVICE;
    status = mover->ops->copy(mover, NULL, way, variable->tensor.data, from.data, size, err);
    return status || way == HR_WITHIN_DEVICE ? status : hr_fence_wait(fence, mover, err);
}

hr_status hr_variable_copy(hr_variable *variable, const hr_variable *from, hr_error *err)
{
    const hr_tensor *tensor = &from->tensor;
    if (!tensor->dtype) return hr_fail(err, HR_EINVAL, "the variable holds no tensor");
    if (variable == from) return HR_OK;
    if (!from->sparse)
        return hr_variable_set(variable, tensor, from->nhwc, tensor->device, NULL, err);
    hr_status status = hr_variable_shape_rows(variable, tensor, from->height, err);
    if (status) return status;
    memcpy(variable->tensor.data, tensor->data, hr_tensor_bytes(tensor));
    memcpy(variable->rows.data, from->rows.data, (size_t)tensor->shape[0] * sizeof(int64_t));
    return HR_OK;
}

hr_status hr_variable_zeros(hr_variable *variable, const hr_tensor *like, hr_error *err)
{
    hr_tensor zeros = *like;
    zeros.dtype = HR_FLOAT32;
    zeros.device = NULL;
    hr_status status = hr_variable_shape(variable, &zeros, false, err);
    if (!status) memset(variable->tensor.data, 0, hr_tensor_bytes(&zeros));
    return status;
}

void hr_variable_add_to(const hr_variable *variable, float *restrict total)
{
    const hr_tensor *tensor = &variable->tensor;
    int64_t rows = variable->sparse ? tensor->shape[0] : 1;
    int64_t width = rows ? hr_tensor_count(tensor) / rows : 0;
    const float *restrict from = tensor->data;
    for (int64_t row = 0; row < rows; row++, from += width) {
        int64_t start = variable->sparse ? hr_variable_rows(variable)[row] * width : 0;
        for (int64_t i = 0; i < width; i++) total[start + i] += from[i];
    }
}

hr_status hr_variable_own(hr_variable *variable, hr_error *err)
{
    if (!hr_variable_is_view(variable)) return HR_OK;
    hr_batch *holder = variable->held;
    variable->held = NULL;
    hr_status status = hr_variable_set(variable, &variable->tensor, variable->nhwc,
                                       variable->tensor.device, NULL, err);
    hr_batch_release(holder);
    return status;
}

void hr_variable_set_object(hr_variable *variable, hr_object *object)
{
    hr_variable_clear(variable);
    variable->object = object;
}

void hr_variable_clear(hr_variable *variable)
{
    let_go(variable);
    variable->tensor.dtype = 0;
    variable->sparse = false;
    variable->memory = NULL;
    variable->form++;
    variable->version++;
}

void hr_variable_free(hr_variable *variable)
{
    let_go(variable);
    hr_memory_free(&variable->host);
    hr_memory_free(&variable->device);
    hr_buf_free(&variable->rows);
    hr_buf_free(&variable->offsets);
}

hr_status hr_feed_tensor(const hr_feed *feed, hr_tensor *tensor, hr_error *err)
{
    if (feed->tensor) {
        *tensor = *feed->tensor;
        return HR_OK;
    }
    if (!hr_dtype_size(feed->dtype) || feed->rank < 0 || feed->rank > HR_MAX_RANK ||
        feed->lod_levels < 0 || feed->lod_levels > HR_MAX_LOD || (feed->lod_levels && !feed->rank))
        return hr_fail(err, HR_EINVAL, "no tensor has type %d, rank %d and %d levels of LoD",
                       (int)feed->dtype, feed->rank, feed->lod_levels);
    *tensor = (hr_tensor){.dtype = feed->dtype,
                          .rank = feed->rank,
                          .data = (void *)feed->data,
                          .lod_levels = feed->lod_levels};
    memcpy(tensor->shape, feed->shape, sizeof tensor->shape);
    for (int level = 0; level < feed->lod_levels; level++) {
        tensor->lod[level] = (hr_offsets){feed->lod[level], feed->lod_count[level]};
        if (!feed->lod[level] || !feed->lod_count[level])
            return hr_fail(err, HR_EINVAL, "level %d of its LoD has no offsets", level);
    }
    hr_status status = hr_check_size(tensor, false, err);
    if (status) return status;
    if (!feed->data && hr_tensor_bytes(tensor)) return hr_fail(err, HR_EINVAL, "its data is NULL");
    if ((uintptr_t)feed->data & (hr_item_size(feed->dtype) - 1))
        return hr_fail(err, HR_EINVAL, "its data is not aligned for %s",
                       hr_dtype_name(feed->dtype));
    return feed->lod_levels ? hr_tensor_check_lod(tensor, err) : HR_OK;
}

hr_status hr_check_declared(const hr_tensor *tensor, const hr_tensor *declared, hr_error *err)
{
    if (!declared->dtype) return HR_OK;
    if (tensor->dtype == declared->dtype && hr_same_shape(tensor, declared) &&
        tensor->lod_levels >= declared->lod_levels)
        return HR_OK;
    return hr_fail(err, HR_EINVAL, "got %s, but it is declared as %s", hr_type_text(tensor).text,
                   hr_type_text(declared).text);
}

hr_type_string hr_type_text(const hr_tensor *tensor)
{
    hr_type_string out;
    int length = snprintf(out.text, sizeof out.text, "%s%s", hr_dtype_name(tensor->dtype),
                          hr_shape_text(tensor->shape, tensor->rank).text);
    if (tensor->lod_levels)
        snprintf(out.text + length, sizeof out.text - (size_t)length, " lod=%d",
                 tensor->lod_levels);
    return out;
}
