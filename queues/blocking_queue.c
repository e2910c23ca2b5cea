#include "queues/blocking_queue.h"

#include "core/base/alloc.h"
#include "core/base/clock.h"

#include <pthread.h>

struct hr_blocking_queue {
    pthread_mutex_t lock;
    pthread_cond_t not_full, not_empty;
    hr_batch **ring;
    size_t capacity, first, size;
    bool closed;
    uint64_t closes; /* lets a waiter notice a close that a reopen has since undone */
};

hr_blocking_queue *hr_blocking_queue_create(size_t capacity)
{
    hr_blocking_queue *queue = hr_calloc(1, sizeof *queue);
    if (!queue) return NULL;
    queue->ring = hr_calloc(capacity, sizeof *queue->ring);
    if (!queue->ring) {
        hr_free(queue);
        return NULL;
    }
    queue->capacity = capacity;
    pthread_mutex_init(&queue->lock, NULL);
    hr_cond_init(&queue->not_full);
    hr_cond_init(&queue->not_empty);
    return queue;
}

static hr_batch *pop(hr_blocking_queue *queue)
{
    hr_batch *batch = queue->ring[queue->first];
    queue->first = (queue->first + 1) % queue->capacity;
    queue->size--;
    return batch;
}

void hr_blocking_queue_free(hr_blocking_queue *queue)
{
    if (!queue) return;
    while (queue->size) hr_batch_release(pop(queue));
    pthread_cond_destroy(&queue->not_full);
    pthread_cond_destroy(&queue->not_empty);
    pthread_mutex_destroy(&queue->lock);
    hr_free(queue->ring);
    hr_free(queue);
}

static void begin(const hr_blocking_queue *queue, hr_queue_wait *wait)
{
    if (!wait->has_begun) wait->closes = queue->closes;
    wait->has_begun = true;
}

static bool is_open_for(const hr_blocking_queue *queue, const hr_queue_wait *wait)
{
    return !queue->closed && wait->closes == queue->closes;
}

hr_status hr_blocking_queue_send(hr_blocking_queue *queue, hr_queue_wait *wait, hr_batch *batch)
{
    pthread_mutex_lock(&queue->lock);
    begin(queue, wait);
    bool in_time = true;
    while (in_time && queue->size == queue->capacity && is_open_for(queue, wait))
        in_time = hr_cond_wait_until(&queue->not_full, &queue->lock, wait->deadline);
    hr_status status = is_open_for(queue, wait) ? HR_PENDING : HR_END;
    if (status != HR_END && queue->size < queue->capacity) {
        queue->ring[(queue->first + queue->size) % queue->capacity] = batch;
        queue->size++;
        pthread_cond_signal(&queue->not_empty);
        status = HR_OK;
    }
    pthread_mutex_unlock(&queue->lock);
    return status;
}

hr_status hr_blocking_queue_receive(hr_blocking_queue *queue, hr_queue_wait *wait, hr_batch **batch)
{
    *batch = NULL;
    pthread_mutex_lock(&queue->lock);
    begin(queue, wait);
    bool in_time = true;
    while (in_time && !queue->size && is_open_for(queue, wait))
        in_time = hr_cond_wait_until(&queue->not_empty, &queue->lock, wait->deadline);
    hr_status status = is_open_for(queue, wait) ? HR_PENDING : HR_END;
    bool reopened = !queue->closed && wait->closes != queue->closes;
    if (queue->size && !reopened) {
        *batch = pop(queue);
        pthread_cond_signal(&queue->not_full);
        status = HR_OK;
    }
    pthread_mutex_unlock(&queue->lock);
    return status;
}

void hr_blocking_queue_close(hr_blocking_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->closed = true;
    queue->closes++;
    pthread_cond_broadcast(&queue->not_full);
    pthread_cond_broadcast(&queue->not_empty);
    pthread_mutex_unlock(&queue->lock);
}

void hr_blocking_queue_reopen(hr_blocking_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    while (queue->size) hr_batch_release(pop(queue));
    queue->closed = false;
    pthread_cond_broadcast(&queue->not_full);
    pthread_mutex_unlock(&queue->lock);
}
