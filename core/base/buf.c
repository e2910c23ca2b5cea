#include "core/base/buf.h"

#include <stdio.h>

static void free_memory(const hr_buf *buf)
{
    if (!buf->allocator)
        hr_free(buf->data);
    else if (buf->data)
        buf->allocator->free(buf->allocator, buf->data);
}

bool hr_buf_set_capacity(hr_buf *buf, size_t capacity)
{
    if (capacity > PTRDIFF_MAX - HR_PAD) return false;
    uint8_t *data = buf->allocator ? buf->allocator->alloc(buf->allocator, capacity + HR_PAD)
                                   : hr_malloc_aligned(capacity + HR_PAD);
    if (!data) return false;
    if (buf->data) memcpy(data, buf->data, buf->size);
    free_memory(buf);
    buf->data = data;
    buf->capacity = capacity;
    return true;
}

bool hr_buf_grow(hr_buf *buf, size_t extra)
{
    if (extra > PTRDIFF_MAX) return false;
    size_t ample = HR_MAX(buf->capacity + buf->capacity / 2, HR_ALIGN - HR_PAD);
    return hr_buf_set_capacity(buf, HR_MAX(buf->size + extra, ample));
}

void hr_buf_free(hr_buf *buf)
{
    free_memory(buf);
    *buf = (hr_buf){.allocator = buf->allocator};
}

bool hr_buf_printf(hr_buf *buf, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *room = length < 0 ? NULL : hr_buf_room(buf, (size_t)length + 1);
    if (!room) return false;
    va_start(args, format);
    vsnprintf(room, (size_t)length + 1, format, args);
    va_end(args);
    buf->size += (size_t)length;
    return true;
}
