/* Memory for tiles. A shuffle frees them in another order than it made them in, and malloc() would
 * hand their pages back to the system only to fault them in again. So full tiles are pieces of one
 * size, which are kept until the source closes. Any thread may use it. */
#pragma once

#include "core/base/buf.h"

#include <pthread.h>

typedef struct hr_tile_memory {
    hr_allocator allocator;
    const hr_allocator *other;
    pthread_mutex_t lock;
    hr_buf slabs;      /* of void * */
    size_t slab_left;  /* pieces of the last slab that were never used */
    void *first_spare; /* each spare piece starts with the address of the next */
} hr_tile_memory;

/* What is far smaller or larger than a tile comes from `other`, or with NULL from the heap. */
void hr_tile_memory_init(hr_tile_memory *memory, const hr_allocator *other);
/* All that it gave out must have been freed. */
void hr_tile_memory_free(hr_tile_memory *memory);
