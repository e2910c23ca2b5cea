/* Makes batches of records before they are parsed, and stands between the order and the planner.
 *
 * It takes `bucket_size` positions of the order into a bucket. Jobs measure those records, and one
 * more sorts them and cuts them into batches. It then hands out slices of one batch after the
 * other. So a bucket holds references, and no decoded sample waits for its batch to fill.
 *
 * A position is a bucket's start and the batches `used`, as for buckets of parsed rows. Ranks that
 * have the whole order all make the same buckets, and each takes its part of every batch.
 *
 * The caller holds the order's lock around all calls but hr_sorter_sort(). */
#pragma once

#include "queues/batch/batcher.h"
#include "queues/order/order.h"

/* Records that one job measures. Few enough to share a bucket among all threads. */
#define HR_MEASURED_AT_ONCE 32
/* The group of a record that is bad, or that a step has left out. */
#define HR_LEFT_OUT (-1)

typedef struct hr_sorter hr_sorter;

typedef struct hr_measurement {
    int64_t group; /* 0 where there are none */
    double value;  /* that it is sorted by; 0 where there are groups */
} hr_measurement;

typedef struct hr_sorter_job {
    hr_sorted_bucket *bucket; /* NULL if claiming has done all that there was to do */
    bool sorts;
    /* For measuring. The caller sets the last three. */
    hr_order_slice slice;
    int64_t first; /* in the bucket */
    hr_measurement measurements[HR_MEASURED_AT_ONCE];
    hr_status status;
    hr_error failure;
} hr_sorter_job;

/* What it is given outlives it. Unless `memory` is HR_UNLIMITED, it holds the bytes of only one
 * bucket, and gives a note if even those are more. NULL when out of memory. */
hr_sorter *hr_sorter_create(hr_order *order, const hr_selection *selection,
                            const hr_batching *batching, int64_t memory, hr_notes *notes);
/* For these two, no job may be running and all slices must be back. The first accepts NULL, and
 * the second leaves it to the caller to move the order. */
void hr_sorter_free(hr_sorter *sorter);
void hr_sorter_seek(hr_sorter *sorter, const hr_position *position);

bool hr_sorter_has_job(const hr_sorter *sorter);
void hr_sorter_claim(hr_sorter *sorter, hr_sorter_job *job);
/* The work of a job that `sorts`. */
void hr_sorter_sort(const hr_sorter *sorter, hr_sorter_job *job);
void hr_sorter_finish(hr_sorter *sorter, hr_sorter_job *job);

/* As for the order. But a slice that ends a batch may be empty, and the `start` of each is the
 * position after its batch. */
bool hr_sorter_is_ready(const hr_sorter *sorter);
hr_status hr_sorter_take(hr_sorter *sorter, int64_t most, hr_order_slice *slice, hr_error *err);
void hr_sorter_give_back(hr_sorter *sorter, hr_order_slice *slice);
/* About how many records this rank has in a batch. */
int64_t hr_sorter_batch_records(const hr_sorter *sorter);
/* The most that the records of one bucket have taken, but for those in mappings. */
int64_t hr_sorter_bytes(const hr_sorter *sorter);
