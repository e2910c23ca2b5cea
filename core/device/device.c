#include "core/device/device.h"

#include <headrace/device.h>

#include <stdio.h>

/* The allocator is a device's first member. */
static void *alloc_pinned(const hr_allocator *self, size_t size)
{
    hr_device *device = (hr_device *)self;
    void *memory;
    return device->ops->alloc(device, HR_MEMORY_PINNED, size, &memory, NULL) ? NULL : memory;
}

static void free_pinned(const hr_allocator *self, void *memory)
{
    hr_device *device = (hr_device *)self;
    device->ops->free(device, HR_MEMORY_PINNED, memory);
}

void hr_device_init(hr_device *device, const hr_device_ops *ops, const char *kind, int ordinal)
{
    *device = (hr_device){.pinned = {alloc_pinned, free_pinned}, .ops = ops, .ordinal = ordinal};
    snprintf(device->name, sizeof device->name, "%s:%d", kind, ordinal);
}

const char *hr_tensor_device(const hr_tensor *tensor)
{
    return tensor->device ? tensor->device->name : "cpu";
}

const int64_t *hr_tensor_device_lod(const hr_tensor *tensor, int level, size_t *count)
{
    const int64_t *offsets = hr_tensor_lod(tensor, level, count);
    if (offsets && tensor->device) offsets = tensor->device_lod[level];
    if (!offsets && count) *count = 0;
    return offsets;
}
