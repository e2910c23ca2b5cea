/* Batches that are made of rows, and the pool from which they are used again. A second pool holds
 * the rows of runs, which never become tensors. */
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
    hr_host_batch *lender; /* whose fixed columns its rows have borrowed, or NULL */
    hr_host_batch *next;
    int seat;      /* that filled it last, and may still have it in cache */
    int64_t bytes; /* when it was last weighed */
    bool handed_over;
};

/* The memory of a pool's batches. Those that were handed over do not count until they are back. */
typedef struct hr_batch_pool_bytes {
    int64_t used, unused;
} hr_batch_pool_bytes;

/* Copies the layout. Each batch has room for `reserved` rows. NULL when out of memory. */
hr_batch_pool *hr_batch_pool_create(const hr_layout *layout, int64_t reserved,
                                    const hr_allocator *allocator);
void hr_batch_pool_close(hr_batch_pool *pool);
const hr_layout *hr_batch_pool_layout(const hr_batch_pool *pool);
hr_batch_pool_bytes hr_batch_pool_weigh(const hr_batch_pool *pool);
/* What a batch weighs before anything is added to it. */
int64_t hr_batch_pool_reserved_bytes(const hr_batch_pool *pool);
/* A batch that comes back is kept if fewer than `count` lie unused, or if the pool then has no more
 * than `bytes` in all. Otherwise it is freed. */
void hr_batch_pool_keep(hr_batch_pool *pool, int64_t count, int64_t bytes);
/* For a pool under a memory limit, before any batch is taken. A large batch that comes back mostly
 * empty is then freed, lest a few huge records in time make every batch huge. And small ones are
 * kept in any case, up to `small_bytes`: freed, their memory would stay in one thread's heap, while
 * another thread made new ones. */
void hr_batch_pool_be_frugal(hr_batch_pool *pool, int64_t small_bytes);
/* For a pool whose allocator keeps memory for many, before any batch is taken. A batch that comes
 * back then frees its columns' values, unless they are small. */
void hr_batch_pool_free_large_values(hr_batch_pool *pool);

#define HR_ANY_SEAT (-1)
/* An empty batch with one reference, if possible one that `seat` filled last. NULL when out of
 * memory. */
hr_host_batch *hr_batch_pool_take(hr_batch_pool *pool, int seat);
/* An empty batch keeps its fixed columns in so many rows of `lender`, until it is released. It
 * still weighs as much, and so stands for that part of the lender's memory. */
void hr_host_batch_borrow(hr_host_batch *self, hr_host_batch *lender, int64_t first, int64_t count);
/* Makes its rows the batch's tensors. If it has none, sizes that vary are those of the first row of
 * `model`, or 0 if that is NULL. False when out of memory. */
bool hr_host_batch_set_tensors(hr_host_batch *self, const hr_rows *model);
/* What padders would make of these rows, were they a batch. 0 if no column has one. */
double hr_padded_bytes(const hr_rows *rows);
/* Call it once the batch may have grown or shrunk. */
void hr_host_batch_weigh(hr_host_batch *self);
/* It is the consumer's from now on. */
void hr_host_batch_hand_over(hr_host_batch *self);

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
