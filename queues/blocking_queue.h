/* A bounded queue of batches between threads, which closes and reopens as Fluid's BlockingQueue
 * does. */
#pragma once

#include "core/tensor/batch.h"

typedef struct hr_blocking_queue hr_blocking_queue;

/* NULL when out of memory. `capacity` is at least 1. */
hr_blocking_queue *hr_blocking_queue_create(size_t capacity);
/* No thread may be waiting on it. Releases what it holds. Accepts NULL. */
void hr_blocking_queue_free(hr_blocking_queue *queue);

/* One wait, which may take several calls. It starts zeroed but for `deadline`. */
typedef struct hr_queue_wait {
    int64_t deadline; /* unless 0, a call gives HR_PENDING when hr_now() reaches it */
    bool has_begun;
    uint64_t closes; /* of the queue, when it began */
} hr_queue_wait;

/* Waits for room, and with HR_OK takes over the caller's reference. HR_END if it is closed. A wait
 * that began before a close ends so even if the queue has been reopened since. */
hr_status hr_blocking_queue_send(hr_blocking_queue *queue, hr_queue_wait *wait, hr_batch *batch);
/* Waits for a batch. HR_END once it is closed and drained. `*batch` is NULL unless HR_OK. */
hr_status hr_blocking_queue_receive(hr_blocking_queue *queue, hr_queue_wait *wait,
                                    hr_batch **batch);

/* Wakes all waiters. */
void hr_blocking_queue_close(hr_blocking_queue *queue);
/* Discards the contents and opens it. */
void hr_blocking_queue_reopen(hr_blocking_queue *queue);
