/* The stored form of one file's record index. docs/readers.md gives the layout.
 *
 * Entries come in groups, each with its own checksum, so that opening reads the header alone and a
 * look-up checks only what it uses. */
#pragma once

#include "core/base/buf.h"
#include "core/base/bytes.h"

/* Frozen: the entries in a group of a stored index. */
#define HR_INDEX_GROUP 64

typedef struct hr_index_entry {
    int64_t offset;
    uint32_t size;
    uint64_t detail;    /* the reader's own, below 2^63 */
    const char *reason; /* why the record is bad, or NULL */
} hr_index_entry;

/* What an index was made from. */
typedef struct hr_index_origin {
    uint64_t rules; /* a hash of the reader, and of all else that decides where records lie */
    uint64_t stamp; /* a hash that changes with the file */
} hr_index_origin;

/* What is known of an index whose rules the first release had too. It is stored as a part of them,
 * and only where it matters, so that other indexes stay as that release wrote them. Frozen. */
typedef enum hr_index_mark {
    HR_INDEX_UNMARKED,
    HR_INDEX_SURE,     /* no correction changes its records */
    HR_INDEX_CORRECTED /* one has changed them */
} hr_index_mark;

/* Zeroed is empty. */
typedef struct hr_index_builder {
    hr_buf content, directory, reasons;
    int64_t count;
    hr_index_mark mark;                  /* for whoever finishes it */
    uint64_t columns[3][HR_INDEX_GROUP]; /* of the unfinished group */
} hr_index_builder;

/* These return false when out of memory. After the second, `content` is the index. */
bool hr_index_add(hr_index_builder *builder, const hr_index_entry *entry);
bool hr_index_finish(hr_index_builder *builder, hr_index_origin origin);
void hr_index_builder_free(hr_index_builder *builder);

typedef struct hr_index_view {
    hr_bytes groups, reasons;
    const uint8_t *directory;
    int64_t count;
} hr_index_view;

/* False unless `content`, which HR_PAD readable bytes follow, is an index of that origin. */
bool hr_index_open(hr_bytes content, hr_index_origin origin, hr_index_view *view);
/* The stamp that `content` claims, or 0. */
uint64_t hr_index_stamp(hr_bytes content);
/* False if the index is damaged there. */
bool hr_index_look_up(const hr_index_view *view, int64_t number, hr_index_entry *entry);

/* For passing over the entries by their offsets, which must ascend. Start with `{.view = view}`. */
typedef struct hr_index_walk {
    const hr_index_view *view;
    int64_t number;  /* of the first entry not passed */
    int64_t checked; /* the entries below this are in groups known to be valid */
} hr_index_walk;

/* Passes one entry, and gives where it lies. False at the end, or if the index is damaged. */
bool hr_index_walk_next(hr_index_walk *walk, int64_t *offset, int64_t *size);
/* Passes the entries below `offset`. False if the index is damaged. */
bool hr_index_walk_to(hr_index_walk *walk, int64_t offset);
