/* A growing run of bytes, also used as an array of structs. Zeroed is empty. */
#pragma once

#include "core/base/alloc.h"
#include "core/base/error.h"

#include <string.h>

typedef struct hr_buf {
    uint8_t *data; /* aligned to HR_ALIGN; HR_PAD readable bytes follow the capacity */
    size_t size;
    size_t capacity;
    const hr_allocator *allocator; /* NULL for the heap */
} hr_buf;

/* Sets the capacity, which must hold `size`. False when out of memory, with nothing changed. */
bool hr_buf_set_capacity(hr_buf *buf, size_t capacity);
bool hr_buf_grow(hr_buf *buf, size_t extra);
/* Leaves it empty, with its allocator. */
void hr_buf_free(hr_buf *buf);
/* Appends text, and keeps a NUL after it that `size` does not count. */
HR_PRINTF(2, 3) bool hr_buf_printf(hr_buf *buf, const char *format, ...);

/* Room for `extra` more bytes, without counting them yet. NULL when out of memory. */
static inline void *hr_buf_room(hr_buf *buf, size_t extra)
{
    if ((extra > buf->capacity - buf->size || !buf->data) && !hr_buf_grow(buf, extra)) return NULL;
    return buf->data + buf->size;
}

/* Counts `extra` more bytes and returns them. NULL when out of memory. */
static inline void *hr_buf_extend(hr_buf *buf, size_t extra)
{
    void *room = hr_buf_room(buf, extra);
    if (room) buf->size += extra;
    return room;
}

static inline bool hr_buf_append(hr_buf *buf, const void *data, size_t size)
{
    void *room = hr_buf_extend(buf, size);
    if (room && size) memcpy(room, data, size);
    return room != NULL;
}

#define HR_BUF_ITEMS(buf, type) ((type *)(void *)(buf).data)
#define HR_BUF_COUNT(buf, type) ((buf).size / sizeof(type))
