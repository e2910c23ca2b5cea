/* What the parts of a block loader share. block_loader.c keeps the order of turns and the ring of
 * loads, and one of two ways of loading cuts those into jobs. */
#pragma once

#include "queues/order/block_loader.h"
#include "queues/order/passes.h"
#include "queues/order/slabs.h"

/* A job loads about so much: enough to hide the locking, and still within a core's cache. */
#define HR_LOAD_JOB_BYTES (256 << 10)
/* Frozen: the order of a shuffle over streams depends on how many are read in turn. */
#define HR_MOST_OPEN_STREAMS 64

typedef struct hr_loading {
    /* Sets `ring_size`. False when out of memory. */
    bool (*prepare)(hr_block_loader *loader, int seats, int64_t memory);
    /* As the loader's functions of these names. */
    bool (*has_job)(hr_block_loader *loader, int64_t bytes);
    hr_load_job (*claim)(hr_block_loader *loader);
    void (*work)(hr_block_loader *loader, const hr_load_job *job);
    void (*finish)(hr_block_loader *loader, const hr_load_job *job);
    /* These may be NULL: a load leaves the ring; all have, for a seek; the loader is freed. */
    void (*drop)(hr_block_loader *loader, const hr_load *load);
    void (*restart)(hr_block_loader *loader);
    void (*free)(hr_block_loader *loader);
} hr_loading;

/* The second is for a source with clusters. */
extern const hr_loading hr_loading_in_turn, hr_loading_in_passes;

/* Streams are read several at once, each open one giving a block in turn. */
typedef struct hr_open_stream {
    hr_pass pass;
    hr_stream_place place; /* in place of the pass, for a virtual rank */
    int64_t next;          /* its next stream's turn among this rank's */
    uint64_t holder;       /* one more than the first load of the job that has it, or 0 */
    bool exhausted;
} hr_open_stream;

struct hr_block_loader {
    const hr_selection *selection;
    int64_t parts;         /* of all ranks */
    int64_t block_records; /* of the blocks into which an addressable source is cut */
    const hr_loading *way;
    int64_t mean_weight;

    hr_load *ring;
    uint64_t ring_size;
    uint64_t head, tail;
    int64_t wanted_epoch, wanted_turn; /* earlier loads are dropped */

    /* Of the next load. */
    int64_t epoch, turn;
    hr_permutation order;
    hr_block_row from, to;
    hr_open_stream streams[HR_MOST_OPEN_STREAMS];
    int stream_count; /* 0 unless the source has streams */
    int jobs;

    /* Of loading in turn. */
    int64_t ahead_bytes;
    int least_ahead;
    /* Of loading in passes. */
    hr_passes passes;
    hr_load_job pass;   /* what the jobs of the last pass have in common */
    hr_job_room *rooms; /* one for each job that may run at once */

    hr_buf spare; /* of hr_block * */
    hr_slabs slabs;
    const hr_allocator *allocator; /* of the blocks' bytes */
};

static inline hr_load *hr_loader_load_at(const hr_block_loader *loader, uint64_t number)
{
    return &loader->ring[number % loader->ring_size];
}

static inline hr_open_stream *hr_loader_stream_of(hr_block_loader *loader, int64_t turn)
{
    return &loader->streams[turn % loader->stream_count];
}

/* Then many blocks are loaded at once, each by a job of its own. */
static inline bool hr_is_fetched(const hr_selection *selection)
{
    return selection->fetch_ahead_bytes && selection->source->access != HR_ADDRESSABLE;
}

/* NULL if there is none. */
hr_block *hr_loader_take_spare(hr_block_loader *loader);
int64_t hr_loader_part_at(const hr_block_loader *loader, const hr_permutation *order, int64_t turn);
/* Passes over the turns of exhausted streams. False if the epoch has no turn left. */
bool hr_loader_find_turn(hr_block_loader *loader);
/* Moves on to the next epoch where that is due. False if no block can be loaded for now. */
bool hr_loader_settle(hr_block_loader *loader);
/* Weighs a block that has been loaded, and keeps the records that this rank reads. */
void hr_loader_accept(const hr_block_loader *loader, const hr_load_job *job, hr_load *load);
void hr_loader_keep_error(hr_load *load, const hr_error *why);

/* For a selection with shared streams: see stream_sets.c. */

int hr_stream_set_size(const hr_selection *selection);
/* These two are false if the epoch has no such set of streams. No job may hold a stream. */
bool hr_stream_set_enter(hr_block_loader *loader, int64_t turn);
bool hr_stream_set_enter_next(hr_block_loader *loader);
/* Also for a loader that has entered none. */
void hr_stream_set_leave(hr_block_loader *loader);
/* Fills and weighs the load's block, which stays empty if its stream has ended. */
hr_status hr_stream_set_load(hr_block_loader *loader, hr_load *load, hr_error *err);
