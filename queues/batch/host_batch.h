/* Batches that are made of rows, and the pool from which they are used again. */
#pragma once

#include "core/tensor/batch.h"
#include "queues/batch/rows.h"

/* It lives until it is closed and all of its batches are back. Any thread may use it. */
typedef struct hr_batch_pool hr_batch_pool;

typedef struct hr_host_batch hr_host_batch;
struct hr_host_batch {
    hr_batch batch; /* whose references count for the whole */
    hr_rows rows;
    hr_buf *padded; /* by column */
    hr_batch_pool *pool;
    hr_host_batch *next;
    int seat; /* that filled it last, and may still have it in cache */
};

/* Copies the layout. Each batch has room for `reserved` rows. NULL when out of memory. */
hr_batch_pool *hr_batch_pool_create(const hr_layout *layout, int64_t reserved,
                                    const hr_allocator *allocator);
void hr_batch_pool_close(hr_batch_pool *pool);
const hr_layout *hr_batch_pool_layout(const hr_batch_pool *pool);
/* A batch that comes back while `most` lie unused is freed, unless there are no more than `in_all`.
 */
void hr_batch_pool_keep(hr_batch_pool *pool, int64_t most, int64_t in_all);

#define HR_ANY_SEAT (-1)
/* An empty batch with one reference, if possible one that `seat` filled last. NULL when out of
 * memory. */
hr_host_batch *hr_batch_pool_take(hr_batch_pool *pool, int seat);
/* Makes its rows the batch's tensors. If it has none, sizes that vary are those of the first row of
 * `model`, or 0 if that is NULL. False when out of memory. */
bool hr_host_batch_set_tensors(hr_host_batch *self, const hr_rows *model);
size_t hr_host_batch_bytes(const hr_host_batch *self);

static inline hr_host_batch *hr_host_batch_retain(hr_host_batch *self)
{
    hr_batch_retain(&self->batch);
    return self;
}

/* Accepts NULL. */
static inline void hr_host_batch_release(hr_host_batch *self)
{
    if (self) hr_batch_release(&self->batch);
}
