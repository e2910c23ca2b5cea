/* Memory for blocks, which are freed in about the order of their making but by other threads and in
 * all sizes. malloc() keeps up to four times their bytes for that. Any thread may use it. */
#pragma once

#include "core/base/alloc.h"

#include <pthread.h>

typedef struct hr_slab hr_slab;

typedef struct hr_slabs {
    hr_allocator allocator;
    const hr_allocator *large;
    pthread_mutex_t lock;
    hr_slab *current, *spare;
} hr_slabs;

/* Pieces that are too large for a slab come from `large`, or with NULL from the heap. */
void hr_slabs_init(hr_slabs *slabs, const hr_allocator *large);
/* All that it gave out must have been freed. */
void hr_slabs_free(hr_slabs *slabs);
