/* The streams of a source, for virtual ranks that read the same ones. A block is inflated once, its
 * records are dealt out, and it is kept until each of this process's ranks has had its share.
 *
 * Ranks go at their own pace. One that falls further behind than the memory allows gets a second
 * pass over the stream, so that costs time and changes no record. Any thread may call it. A thread
 * may sleep while another inflates its block, but never for one that is not running. */
#pragma once

#include "core/source/source.h"

struct hr_selection;
typedef struct hr_shared_streams hr_shared_streams;

/* Where one rank is in one stream. Zeroed, it is in none. Only the calls below write to it. */
typedef struct hr_stream_place {
    bool is_set;
    int64_t part, block;
    struct hr_stream_place *next;
} hr_stream_place;

/* `selection` is that of any of the ranks, and outlives it. NULL when out of memory. */
hr_shared_streams *hr_shared_streams_create(const struct hr_selection *selection, int64_t memory,
                                            const hr_allocator *allocator);
/* These two accept NULL. For the first, all places must have been left. */
void hr_shared_streams_free(hr_shared_streams *streams);
/* From now on, taking a block that is not at hand fails. */
void hr_shared_streams_hang_up(hr_shared_streams *streams);

/* Says which block a rank will take next, so that it is kept if another passes it. */
void hr_shared_streams_enter(hr_shared_streams *streams, hr_stream_place *place, int64_t part,
                             int64_t block);
void hr_shared_streams_leave(hr_shared_streams *streams, hr_stream_place *place);

typedef struct hr_stream_claim {
    int64_t share;   /* which of the shares that the records are dealt into */
    int64_t sharers; /* the ranks of this process that read the stream, this one included */
} hr_stream_claim;

/* Gives an empty block the rank's records of the one at its place, and moves that on; or HR_END.
 * `weight` is that of the whole block, which the records keep alive. */
hr_status hr_shared_streams_take(hr_shared_streams *streams, hr_stream_place *place,
                                 hr_stream_claim claim, hr_block *block, int64_t *weight,
                                 hr_error *err);
