/* Seek indexes: what a decoder has learnt about one encoded file, such as where its parts start, so
 * that it can go straight there the next time. They change speed, never output.
 *
 * A codec describes its kind of index here. The stores, their files and the indexer know no more
 * about it than this. */
#pragma once

#include "core/base/arena.h"
#include "core/base/bytes.h"
#include "core/base/cpu.h"

#define HR_SEEK_MAGIC_SIZE 8

/* The index of one encoded file. Only its codec knows what the numbers mean. It must check them,
 * since a checksum guards against accidents alone. */
typedef struct hr_seek_entry {
    uint32_t parameter;
    uint32_t count; /* of `words`; 0 if there is no index */
    const uint64_t *words;
} hr_seek_entry;

typedef struct hr_seek_kind {
    /* For messages: "a" or "an", and the noun. */
    const char *article, *noun;
    /* Of its files' names, from the dot. The rest of it names their folder in the user's cache.
     * A kind without one is kept in memory alone, and needs nothing below. */
    const char *suffix;
    char magic[HR_SEEK_MAGIC_SIZE + 1];
    uint64_t version; /* of its entries' layout; a file with another is ignored, but see below */

    /* These two serve to store indexes ahead of time. The first goes by a file's first bytes. */
    bool (*recognises)(hr_bytes file);
    /* Makes the index that decoding would gather, in the arena, on any thread. A bad file is no
     * failure: it has no index. */
    hr_status (*make)(hr_bytes file, hr_cpu_flags cpu, hr_arena *arena, hr_seek_entry *entry,
                      hr_error *err);

    /* May be NULL. It is for a kind whose versions only add layouts, and gives the one that added
     * an entry's. Every version from 1 is then read, and a file gets the lowest that will do, so
     * that older releases can use as much as possible. */
    uint64_t (*version_of)(hr_seek_entry entry);
} hr_seek_kind;
