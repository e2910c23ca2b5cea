/* The records of epoch after epoch, in their order, handed out in slices.
 *
 * Where any record can be had by its index, a slice is computed. Otherwise blocks are loaded into
 * windows, which are permuted; that takes jobs, which the caller runs. It holds one lock around all
 * calls but hr_order_work() and those that take no order. */
#pragma once

#include "core/tensor/stage.h"
#include "queues/order/block_loader.h"

typedef struct hr_order hr_order;
typedef struct hr_record_window hr_record_window;
typedef struct hr_sorted_bucket hr_sorted_bucket;

/* A position of a computed order, as hr_order_slice_index() has told it. */
typedef struct hr_chosen_record {
    int64_t index;
    uint64_t round;
} hr_chosen_record;

typedef struct hr_order_slice {
    hr_position start;
    int64_t count;
    const hr_record *records; /* NULL where they are computed */
    hr_record_window *window;
    int64_t following; /* so many more of the window's records lie behind `records` */
    /* Where they are computed: of the lap that holds the slice. Only a mixture has more than one.
     */
    hr_permutation permutation;
    int64_t lap_start; /* in the order of all ranks */
    uint64_t first_draw;
    /* Where records were sorted into batches after they had left the order. */
    hr_sorted_bucket *bucket;
    const hr_chosen_record *chosen; /* in place of computing them */
    bool ends_batch;
    bool is_left_out; /* its records are in no batch, but may be bad */
    bool stands_in;   /* its one record is another rank's, and only gives the padding its shape */
} hr_order_slice;

typedef enum hr_order_need { HR_NEEDS_NOTHING, HR_NEEDS_LOAD, HR_NEEDS_PERMUTING } hr_order_need;

typedef struct hr_order_job {
    hr_record_window *window; /* to permute; NULL for a load */
    hr_load_job load;
} hr_order_job;

/* `selection` outlives it. NULL when out of memory. */
hr_order *hr_order_create(const hr_selection *selection, int seats, hr_working_memory memory);
/* For these two, no job may be running and all slices must be back. */
void hr_order_free(hr_order *order);
void hr_order_seek(hr_order *order, const hr_position *position);

hr_order_need hr_order_needs(hr_order *order);
/* Whether a job that is under way holds the order up, and a load would leave no more than `bytes`
 * waiting behind it. Such a load may then be claimed, though it is not needed yet. */
bool hr_order_can_overtake(hr_order *order, int64_t bytes);
hr_order_job hr_order_claim(hr_order *order, hr_order_need need);
void hr_order_work(hr_order *order, const hr_order_job *job);
void hr_order_finish(hr_order *order, const hr_order_job *job);

/* Whether hr_order_take() can be called. */
bool hr_order_is_ready(const hr_order *order);
/* From 1 to `most` records; or HR_END or a failure, with an empty slice. */
hr_status hr_order_take(hr_order *order, int64_t most, hr_order_slice *slice, hr_error *err);
void hr_order_give_back(hr_order *order, hr_order_slice *slice);
/* How many streams it reads in turn, each on one thread at a time. 0 if the source has none. */
int hr_order_streams(const hr_order *order);
/* The most that its blocks have taken, which stay allocated for the next ones. */
int64_t hr_order_bytes(const hr_order *order);

/* Up to `most` positions of a computed order. It is empty past the epoch's end. */
hr_order_slice hr_computed_slice(const hr_selection *selection, hr_position start, int64_t most);

/* The index in the source of a computed slice's record. `*round` is 0, unless a mixture or a list
 * has come back to that record so many times. */
static inline int64_t hr_order_slice_index(const hr_order_slice *slice,
                                           const hr_selection *selection, int64_t offset,
                                           uint64_t *round)
{
    if (slice->chosen) {
        *round = slice->chosen[offset].round;
        return slice->chosen[offset].index;
    }
    int64_t index = slice->start.records + offset;
    const hr_shard *shard = &selection->shard;
    if (shard->by) index = index * shard->ranks + hr_shard_rank(shard, slice->start.epoch);
    index -= slice->lap_start;
    if (selection->shuffle) index = hr_permute(&slice->permutation, index);
    *round = 0;
    const hr_mixture *mixture = &selection->mixture;
    if (mixture->count) {
        uint64_t draw = slice->first_draw + (uint64_t)index;
        uint64_t key = hr_key(selection->seed, HR_FOR_MIXTURE);
        return hr_mixture_draw(mixture, draw, selection->shuffle, key, round);
    }
    const hr_index_list *list = &selection->indices;
    if (list->rounds) *round = list->rounds[index];
    if (list->items) return list->items[index];
    return selection->split.given ? hr_split_record(&selection->split, index) : index;
}
