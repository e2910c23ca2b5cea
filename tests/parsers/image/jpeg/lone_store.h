/* What a chain would give the JPEG decoder, for code that calls the decoder by itself. */
#pragma once

#include "parsers/image/jpeg/seeking.h"

typedef struct lone_store {
    hr_jpeg_seeking seeking;
    hr_step_counter routes[HR_JPEG_ROUTES], gathered_bytes;
    _Atomic int64_t room;
} lone_store;

/* It has room for everything, and must not be moved. */
static inline const hr_jpeg_seeking *lone_store_open(lone_store *lone)
{
    *lone = (lone_store){.room = INT64_MAX};
    lone->seeking.store = hr_seek_store_create(&hr_jpeg_seek_kind, &lone->room);
    lone->seeking.gathered_bytes = &lone->gathered_bytes;
    for (int route = 0; route < HR_JPEG_ROUTES; route++)
        lone->seeking.routes[route] = &lone->routes[route];
    return &lone->seeking;
}

static inline void lone_store_close(lone_store *lone)
{
    hr_seek_store_free(lone->seeking.store);
}
