/* What has been committed and waits for the consumer, in order: batches, skipped records and the
 * ends of epochs. The caller holds one lock around all calls. */
#pragma once

#include "queues/batch/batcher.h"

/* Zeroed is empty. Others only read `count` and `batches`. */
typedef struct hr_delivery_queue {
    size_t count;
    int64_t batches; /* among them */
    hr_buf items;    /* of hr_delivery; the first `taken` are gone */
    size_t taken;
} hr_delivery_queue;

/* Moves all of `deliveries` to the queue's end. When out of memory, it discards them and is false.
 */
bool hr_delivery_queue_add(hr_delivery_queue *queue, hr_buf *deliveries);
void hr_delivery_queue_clear(hr_delivery_queue *queue);
void hr_delivery_queue_free(hr_delivery_queue *queue);

/* The queue is not empty. The caller comes to own what the delivery holds. */
static inline hr_delivery hr_delivery_queue_take(hr_delivery_queue *queue)
{
    hr_delivery first = HR_BUF_ITEMS(queue->items, hr_delivery)[queue->taken++];
    queue->count--;
    if (first.host_batch) queue->batches--;
    return first;
}

/* NULL if it is empty. */
static inline const hr_delivery *hr_delivery_queue_last(const hr_delivery_queue *queue)
{
    if (!queue->count) return NULL;
    return &HR_BUF_ITEMS(queue->items, hr_delivery)[queue->taken + queue->count - 1];
}
