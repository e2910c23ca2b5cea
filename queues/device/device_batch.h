/* Batches that streams work on, and the pool from which they are used again. Unlike a pool of host
 * batches, it gives out the oldest first, since a stream may still be reading the newest. */
#pragma once

#include "core/base/arena.h"
#include "core/base/buf.h"
#include "core/device/device.h"
#include "core/tensor/batch.h"

/* It lives until it is closed and all of its batches are back. */
typedef struct hr_device_batch_pool hr_device_batch_pool;

typedef struct hr_device_batch hr_device_batch;
struct hr_device_batch {
    hr_batch batch;
    /* For its maker to fill. */
    hr_batch *source; /* the host batch, for as long as a stream may read it */
    uint8_t *memory;  /* on the device; NULL for a batch that stays on the host */
    hr_buf side;      /* page-locked: LoD offsets and an expansion's table */
    hr_arena arena;   /* names and tensors */
    hr_event *ready;  /* follows the upload */
    int64_t times[3]; /* for the trace: the upload's start and end, and the expansion's end */

    hr_device_batch_pool *pool;
    hr_device_batch *next;
    size_t capacity;
    int owners;        /* its maker, and the holders of `batch` as one */
    hr_buf users;      /* streams, each with an event that follows its last use */
    size_t user_count; /* the rest are spare events */
    hr_error failure;  /* to record one of those events */
    bool in_graph;     /* a captured graph may read it at any time, so it is not used again */
};

/* Batches are not used again until there are `least` of them. NULL when out of memory. */
hr_device_batch_pool *hr_device_batch_pool_create(hr_device *device, int least);
void hr_device_batch_pool_close(hr_device_batch_pool *pool);

/* An empty batch with one reference, and `size` bytes of the device that work queued on `writer`
 * may overwrite. With a size of 0 it stays on the host. One thread at a time may take. */
hr_status hr_device_batch_pool_take(hr_device_batch_pool *pool, size_t size,
                                    hr_device_stream *writer, hr_device_batch **taken,
                                    hr_error *err);
/* The maker's work on a batch has run. It goes back once `batch` is released too. */
void hr_device_batch_done(hr_device_batch *batch);

/* HR_ECLOSED in a process that inherited the batch through fork, which cannot use the device. */
hr_status hr_device_batch_check_process(const hr_device_batch *batch, hr_error *err);

/* NULL for any other kind of batch. */
hr_device_batch *hr_as_device_batch(hr_batch *batch);
