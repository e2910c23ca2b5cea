/* What both of our decoders tell a reader's store of indexes, and its counters. */
#pragma once

#include "parsers/image/jpeg/frame.h"
#include "parsers/image/jpeg/seeking.h"

static inline hr_jpeg_result hr_jpeg_keep_index(const hr_jpeg_seeking *seeking, hr_seek_key key,
                                                hr_seek_entry entry)
{
    int64_t taken;
    if (!hr_seek_store_add(seeking->store, key, entry, &taken)) return HR_JPEG_NO_MEMORY;
    hr_step_counter_add(seeking->gathered_bytes, taken);
    return HR_JPEG_OK;
}

/* A file that was not decoded is left to libjpeg-turbo. `seeking` may be NULL. */
static inline void hr_jpeg_count_route(const hr_jpeg_seeking *seeking, hr_jpeg_result result,
                                       hr_jpeg_route route)
{
    if (seeking) hr_step_counter_add(seeking->routes[result ? HR_JPEG_LIBJPEG : route], 1);
}
