#include "queues/blocking_queue.h"

#include "core/base/alloc.h"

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
    pthread_cond_init(&queue->not_full, NULL);
    pthread_cond_init(&queue->not_empty, NULL);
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

bool hr_blocking_queue_send(hr_blocking_queue *queue, hr_batch *batch)
{
    pthread_mutex_lock(&queue->lock);
    uint64_t closes = queue->closes;
    while (queue->size == queue->capacity && !queue->closed && closes == queue->closes)
        pthread_cond_wait(&queue->not_full, &queue->lock);
    bool open = !queue->closed && closes == queue->closes;
    if (open) {
        queue->ring[(queue->first + queue->size) % queue->capacity] = batch;
        queue->size++;
        pthread_cond_signal(&queue->not_empty);
    }
    pthread_mutex_unlock(&queue->lock);
    return open;
}

hr_batch *hr_blocking_queue_receive(hr_blocking_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    uint64_t closes = queue->closes;
    while (!queue->size && !queue->closed && closes == queue->closes)
        pthread_cond_wait(&queue->not_empty, &queue->lock);
    bool reopened = !queue->closed && closes != queue->closes;
    hr_batch *batch = NULL;
    if (queue->size && !reopened) {
        batch = pop(queue);
        pthread_cond_signal(&queue->not_full);
    }
    pthread_mutex_unlock(&queue->lock);
    return batch;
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
