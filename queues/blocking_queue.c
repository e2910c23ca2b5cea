#include "queues/blocking_queue.h"

#include "core/base/alloc.h"

#include <pthread.h>

struct hr_blocking_queue {
    pthread_mutex_t lock;
    pthread_cond_t not_full, not_empty;
    hr_batch **ring;
    size_t capacity, first, size;
    bool closed, killed;
    uint64_t closes; /* lets a waiter notice a close that a reopen has since undone */
};

hr_blocking_queue *hr_blocking_queue_create(size_t capacity)
{
    hr_blocking_queue *queue = hr_calloc(1, sizeof *queue);
    if (!queue || !(queue->ring = hr_calloc(capacity, sizeof *queue->ring))) {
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

static hr_status killed(hr_error *err)
{
    return hr_fail(err, HR_ECLOSED, "the queue was killed");
}

hr_status hr_blocking_queue_send(hr_blocking_queue *queue, hr_batch *batch, hr_error *err)
{
    pthread_mutex_lock(&queue->lock);
    uint64_t closes = queue->closes;
    while (queue->size == queue->capacity && !queue->closed && closes == queue->closes)
        pthread_cond_wait(&queue->not_full, &queue->lock);
    hr_status rc = queue->killed                              ? killed(err)
                   : queue->closed || closes != queue->closes ? HR_END
                                                              : HR_OK;
    if (!rc) {
        queue->ring[(queue->first + queue->size++) % queue->capacity] = batch;
        pthread_cond_signal(&queue->not_empty);
    }
    pthread_mutex_unlock(&queue->lock);
    return rc;
}

hr_status hr_blocking_queue_receive(hr_blocking_queue *queue, hr_batch **batch, hr_error *err)
{
    *batch = NULL;
    pthread_mutex_lock(&queue->lock);
    uint64_t closes = queue->closes;
    while (!queue->size && !queue->closed && closes == queue->closes)
        pthread_cond_wait(&queue->not_empty, &queue->lock);
    bool reopened = !queue->closed && closes != queue->closes;
    hr_status rc = queue->killed ? killed(err) : !queue->size || reopened ? HR_END : HR_OK;
    if (!rc) {
        *batch = pop(queue);
        pthread_cond_signal(&queue->not_full);
    }
    pthread_mutex_unlock(&queue->lock);
    return rc;
}

static void shut(hr_blocking_queue *queue, bool kill)
{
    pthread_mutex_lock(&queue->lock);
    queue->closed = true;
    queue->killed |= kill;
    queue->closes++;
    pthread_cond_broadcast(&queue->not_full);
    pthread_cond_broadcast(&queue->not_empty);
    pthread_mutex_unlock(&queue->lock);
}

void hr_blocking_queue_close(hr_blocking_queue *queue)
{
    shut(queue, false);
}

void hr_blocking_queue_kill(hr_blocking_queue *queue)
{
    shut(queue, true);
}

hr_status hr_blocking_queue_reopen(hr_blocking_queue *queue, hr_error *err)
{
    pthread_mutex_lock(&queue->lock);
    hr_status rc = queue->killed ? killed(err) : HR_OK;
    if (!rc) {
        while (queue->size) hr_batch_release(pop(queue));
        queue->closed = false;
        pthread_cond_broadcast(&queue->not_full);
    }
    pthread_mutex_unlock(&queue->lock);
    return rc;
}

size_t hr_blocking_queue_size(hr_blocking_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    size_t size = queue->size;
    pthread_mutex_unlock(&queue->lock);
    return size;
}
