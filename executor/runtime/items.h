/* Batches that the executor makes: results, and what passes through queues and reader ops. A
 * released one goes back to its pool, and keeps its memory. */
#pragma once

#include "core/tensor/serialize.h"
#include "executor/runtime/variable.h"

typedef struct hr_item_pool hr_item_pool;

typedef struct hr_item hr_item;
struct hr_item {
    hr_batch batch;
    hr_variable *values; /* for its maker to fill */
    const char **names;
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
/* The tensors of a queue's items have no names, but packing's offsets keep theirs, by which a join
 * knows them. A variable holds such offsets if it was read from them, or has their name. */
void hr_item_name_cu_seqlens(hr_item *item, int index);
bool hr_variable_is_cu_seqlens(const hr_variable *value, const char *name);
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

/* Releases a list of hr_batch *, and leaves it empty. */
void hr_release_items(hr_buf *items);

/* Memory that joining needs. Zeroed is empty. */
typedef struct hr_join_room {
    hr_buf tensors, offsets;
    hr_arena samples;
} hr_join_room;

void hr_join_room_free(hr_join_room *room);
/* Joins a list of at least one hr_batch * along dimension 0. It replaces those on a device. With
 * `interleave`, it takes one sample of each in turn. */
hr_status hr_items_join(hr_item_pool *pool, hr_buf *list, bool interleave, hr_join_room *room,
                        hr_batch **joined, hr_error *err);

#define HR_MAX_ITEM_TENSORS 4096

/* An item as a Fluid record: a 32-bit count, then so many tensors. */
hr_status hr_item_encode(const hr_batch *item, hr_buf *output, hr_error *err);
hr_status hr_item_decode(hr_item_pool *pool, hr_bytes record, hr_arena *scratch, hr_batch **item,
                         hr_error *err);
