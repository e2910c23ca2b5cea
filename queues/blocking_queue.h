/* A bounded queue of batches between threads, which closes and reopens as Fluid's BlockingQueue
 * does. */
#pragma once

#include "core/tensor/batch.h"

typedef struct hr_blocking_queue hr_blocking_queue;

/* NULL when out of memory. `capacity` is at least 1. */
hr_blocking_queue *hr_blocking_queue_create(size_t capacity);
/* No thread may be waiting on it. Releases what it holds. Accepts NULL. */
void hr_blocking_queue_free(hr_blocking_queue *queue);

/* Waits for room, and takes over the caller's reference. False, and does not, if it is closed. A
 * waiter that a close woke fails even if the queue has been reopened since. */
bool hr_blocking_queue_send(hr_blocking_queue *queue, hr_batch *batch);
/* Waits for a batch. NULL once it is closed and drained. */
hr_batch *hr_blocking_queue_receive(hr_blocking_queue *queue);

/* Wakes all waiters. */
void hr_blocking_queue_close(hr_blocking_queue *queue);
/* Discards the contents and opens it. */
void hr_blocking_queue_reopen(hr_blocking_queue *queue);
