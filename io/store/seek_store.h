/* A reader's seek indexes of one kind: those that decoding has gathered, and those in files. */
#pragma once

#include "io/files/filesystem.h"
#include "io/store/seek_kind.h"

/* The most that a gathered entry takes beside its words, the allocator's share included. Frozen:
 * codecs size their indexes by it, so the bytes of stored files depend on it. */
#define HR_SEEK_OVERHEAD 48

typedef struct hr_seek_store hr_seek_store;

/* `*room` counts down the bytes that may still be gathered. It outlives the store, and other stores
 * may share it. NULL when out of memory. */
hr_seek_store *hr_seek_store_create(const hr_seek_kind *kind, _Atomic int64_t *room);
/* Accepts NULL. */
void hr_seek_store_free(hr_seek_store *store);
/* Opens a file of indexes. No other thread may be using the store. */
hr_status hr_seek_store_attach(hr_seek_store *store, const hr_filesystem *filesystem,
                               const char *path, hr_error *err);

/* Which encoded file an entry describes. */
typedef struct hr_seek_key {
    uint64_t id;   /* of its record */
    uint64_t hash; /* from hr_seek_hash() */
} hr_seek_key;

/* The rest may run on many threads at once, takes no lock, and returns false when out of memory. */

/* The entry's count is 0 if there is none. A stored one is read into the arena, unless it has more
 * than `most_words`. */
bool hr_seek_store_find(hr_seek_store *store, hr_seek_key key, size_t most_words, hr_arena *arena,
                        hr_seek_entry *entry);
/* Copies the entry if there is room and its key is new, and sets the bytes that this took. Nothing
 * is ever evicted. */
bool hr_seek_store_add(hr_seek_store *store, hr_seek_key key, hr_seek_entry entry, int64_t *taken);
