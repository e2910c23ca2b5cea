/* Batches that the executor makes: results, and what passes through queues and reader ops. A
 * released one goes back to its pool, and keeps its memory. */
#pragma once

#include "executor/variable.h"

typedef struct hr_item_pool hr_item_pool;

typedef struct hr_item hr_item;
struct hr_item {
    hr_batch batch;
    hr_variable *values; /* for its maker to fill */
    hr_item_pool *pool;
    hr_item *next;
};

/* NULL when out of memory. */
hr_item_pool *hr_item_pool_create(void);
/* Items that are still held stay valid. Accepts NULL. */
void hr_item_pool_release(hr_item_pool *pool);

/* Any thread may call it. `names` may be NULL, and is copied. NULL when out of memory. */
hr_item *hr_item_take(hr_item_pool *pool, int count, const char *const *names);
/* Sets one value to that of a dense variable, on the host. It shares what a batch already holds. */
hr_status hr_item_set(hr_item *item, int index, const hr_variable *value, hr_fence *fence,
                      hr_error *err);
/* Gives the item as a batch if `status`, that of filling it, is HR_OK; else releases it. */
hr_status hr_item_finish(hr_item *item, hr_status status, hr_batch **batch);

/* Its outermost sequences, or else its rows. A scalar counts as one. */
int64_t hr_tensor_samples(const hr_tensor *tensor);
/* Samples `first` up to `end` of a tensor that is no scalar, with rebased offsets in `offsets`. */
hr_status hr_tensor_slice(const hr_tensor *whole, int64_t first, int64_t end, hr_buf *offsets,
                          hr_tensor *slice, hr_error *err);
/* Joins host tensors along dimension 0, a scalar as one row. `offsets` is room to work in. */
hr_status hr_variable_join(hr_variable *joined, const hr_tensor *const *parts, size_t count,
                           hr_buf *offsets, hr_error *err);
