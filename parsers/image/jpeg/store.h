/* A reader's seek indexes: those that decoding has gathered, and those in files. */
#pragma once

#include "parsers/image/jpeg/scan.h"

/* The most that an entry takes beside its checkpoints, the allocator's share included. */
#define HR_STORE_OVERHEAD 48

typedef struct hr_seek_store hr_seek_store;

/* How JPEGs were decoded. */
typedef enum hr_jpeg_route {
    HR_JPEG_INDEXED,
    HR_JPEG_SCANNED, /* it had no index yet */
    HR_JPEG_LIBJPEG,
    HR_JPEG_ROUTES
} hr_jpeg_route;

/* It gathers up to `room` bytes. NULL when out of memory. */
hr_seek_store *hr_seek_store_create(int64_t room);
/* Accepts NULL. */
void hr_seek_store_free(hr_seek_store *store);
/* Opens a file of indexes. No other thread may be using the store. */
hr_status hr_seek_store_attach(hr_seek_store *store, const char *path, hr_error *err);

/* The rest may run on many threads at once, and takes no lock. `id` is the record's, and `hash` its
 * content's. A stored index is read into the arena, unless it exceeds `most_bytes`. HR_END if there
 * is none. */
hr_status hr_seek_store_find(hr_seek_store *store, uint64_t id, uint64_t hash, size_t most_bytes,
                             hr_arena *arena, hr_seek_index *index);
/* Copies the index if there is room. Nothing is ever evicted. False when out of memory. */
bool hr_seek_store_add(hr_seek_store *store, uint64_t id, uint64_t hash, hr_seek_index index);
int64_t hr_seek_store_bytes(const hr_seek_store *store);

void hr_seek_store_count(hr_seek_store *store, hr_jpeg_route route);
int64_t hr_seek_store_counted(const hr_seek_store *store, hr_jpeg_route route);
