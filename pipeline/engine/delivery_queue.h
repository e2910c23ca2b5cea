/* What has been committed and waits for the consumer, in order: batches, skipped records and the
 * ends of epochs. Drafts are collated where they stand, so a batch may be ready before the one in
 * front of it is. The caller holds one lock around all calls. */
#pragma once

#include "queues/batch/batcher.h"

/* Zeroed is empty. Others only read the first three. */
typedef struct hr_delivery_queue {
    size_t count;
    int64_t batches;              /* among them, in any state */
    int64_t batches_before_draft; /* the first draft, that is; all if there is none */
    size_t before_draft;          /* likewise, of all deliveries */
    hr_buf items;                 /* of hr_delivery; the first `taken` are gone */
    size_t taken;
    uint64_t first_number; /* deliveries are numbered as they come */
} hr_delivery_queue;

/* Moves all of `deliveries` to the queue's end. When out of memory, it discards them and is false.
 */
bool hr_delivery_queue_add(hr_delivery_queue *queue, hr_buf *deliveries);
void hr_delivery_queue_clear(hr_delivery_queue *queue);
void hr_delivery_queue_free(hr_delivery_queue *queue);

/* The first must be finished. The caller comes to own what it holds. */
hr_delivery hr_delivery_queue_take(hr_delivery_queue *queue);

/* Moves the first draft out to be collated, and returns its number. There must be one. */
uint64_t hr_delivery_queue_claim(hr_delivery_queue *queue, hr_delivery *claimed);
/* Moves it back. */
void hr_delivery_queue_return(hr_delivery_queue *queue, uint64_t number,
                              const hr_delivery *collated);

static inline hr_delivery *hr_delivery_queue_at(const hr_delivery_queue *queue, size_t index)
{
    return &HR_BUF_ITEMS(queue->items, hr_delivery)[queue->taken + index];
}

static inline bool hr_delivery_queue_has_draft(const hr_delivery_queue *queue)
{
    return queue->before_draft < queue->count;
}

static inline bool hr_delivery_queue_can_take(const hr_delivery_queue *queue)
{
    return queue->before_draft && hr_delivery_queue_at(queue, 0)->state != HR_BATCH_COLLATING;
}
