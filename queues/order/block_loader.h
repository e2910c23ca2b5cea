/* Loads a source's blocks ahead, in each epoch's order, and gives them out in that order.
 * The caller holds one lock around all calls but hr_block_loader_work(). */
#pragma once

#include "queues/order/selection.h"

typedef struct hr_block_loader hr_block_loader;
typedef struct hr_job_room hr_job_room;

/* A block, the end of an epoch, or a failure. */
typedef struct hr_load {
    hr_status status;
    hr_error *error; /* NULL if there was no memory for it */
    hr_block *block;
    int64_t epoch, turn;
    int64_t weight; /* the bytes that it holds, the same for both buffer types */
    bool done;
    /* Where the source has clusters: */
    int64_t part, planned_bytes;
    struct hr_load *next_of_job;
} hr_load;

/* Where a record lies in an epoch's order of blocks. */
typedef struct hr_block_row {
    int64_t turn, row;
} hr_block_row;

typedef struct hr_load_job {
    uint64_t first, end;
    hr_permutation order;
    int64_t epoch, last_turn;
    hr_block_row from, to; /* of this rank's range */
    /* Where the source has clusters, a job is these loads, and not those from `first` to `end`. */
    hr_load *loads;
    size_t count;
    hr_job_room *room;
} hr_load_job;

/* `selection` outlives it. `memory` is for the blocks that are loaded ahead. NULL when out of
 * memory. */
hr_block_loader *hr_block_loader_create(const hr_selection *selection, int seats, int64_t memory);
void hr_block_loader_free(hr_block_loader *loader);
/* Drops all loads and goes on from a block's turn. No job may be running. */
void hr_block_loader_seek(hr_block_loader *loader, int64_t epoch, int64_t turn);
/* Where a record of this rank's range lies, with rows as the loader gives them. */
hr_block_row hr_block_loader_find(const hr_block_loader *loader, int64_t epoch, int64_t record);
/* Drops what is left of the current epoch. */
void hr_block_loader_skip_epoch(hr_block_loader *loader);

/* `bytes` may be loaded ahead, if that is more than usual. */
bool hr_block_loader_has_job(hr_block_loader *loader, int64_t bytes);
hr_load_job hr_block_loader_claim(hr_block_loader *loader);
void hr_block_loader_work(hr_block_loader *loader, const hr_load_job *job);
void hr_block_loader_finish(hr_block_loader *loader, const hr_load_job *job);

/* How many streams it reads in turn. 0 unless the source has streams. */
int hr_block_loader_streams(const hr_block_loader *loader);

/* The next load, or NULL if it is not done yet. */
const hr_load *hr_block_loader_peek(hr_block_loader *loader);
void hr_block_loader_pop(hr_block_loader *loader);
/* hr_block_release(), but keeps the memory for another load. */
void hr_block_loader_recycle(hr_block_loader *loader, hr_block *block);
