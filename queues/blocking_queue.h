/* A bounded queue of batches between threads, with the states of Fluid's BlockingQueue. */
#pragma once

#include "core/tensor/batch.h"

typedef struct hr_blocking_queue hr_blocking_queue;

/* NULL when out of memory. `capacity` is at least 1. */
hr_blocking_queue *hr_blocking_queue_create(size_t capacity);
/* No thread may be waiting on it. Releases what it holds. Accepts NULL. */
void hr_blocking_queue_free(hr_blocking_queue *queue);

/* Waits for room, and on HR_OK takes over the caller's reference. HR_END if closed; HR_ECLOSED if
 * killed. A waiter that a close woke gets HR_END even if the queue has been reopened since. */
hr_status hr_blocking_queue_send(hr_blocking_queue *queue, hr_batch *batch, hr_error *err);
/* Waits for a batch. HR_END once closed and drained; HR_ECLOSED if killed, whatever it holds. */
hr_status hr_blocking_queue_receive(hr_blocking_queue *queue, hr_batch **batch, hr_error *err);

/* Both wake all waiters. A kill is final. */
void hr_blocking_queue_close(hr_blocking_queue *queue);
void hr_blocking_queue_kill(hr_blocking_queue *queue);
/* Discards the contents and opens it. HR_ECLOSED if killed. */
hr_status hr_blocking_queue_reopen(hr_blocking_queue *queue, hr_error *err);
size_t hr_blocking_queue_size(hr_blocking_queue *queue);
