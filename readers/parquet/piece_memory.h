/* Memory for tiles and pages. A shuffle frees them in another order than it made them in, and
 * malloc() would hand their memory back to the system only to fault it in again, in small pages.
 * So they are pieces of a few sizes, cut from huge pages and kept until the source closes. Any
 * thread may use it. */
#pragma once

#include "core/base/buf.h"

#include <pthread.h>

#define HR_PIECE_SIZES 64

/* Rounds up to one of at most HR_PIECE_SIZES multiples of HR_ALIGN, or gives 0 for what is to be no
 * piece. */
typedef size_t hr_piece_rule(size_t size);

typedef struct hr_piece_memory {
    hr_allocator allocator;
    const hr_allocator *other;
    hr_piece_rule *rule; /* may be NULL, and may change while no other call is under way */
    size_t most_bytes;   /* of all slabs */
    pthread_mutex_t lock;
    hr_buf slabs;     /* of void * */
    size_t slab_left; /* the bytes of the last slab that were never used */
    struct hr_spare_pieces {
        size_t size;
        void *first;
    } spares[HR_PIECE_SIZES];
} hr_piece_memory;

/* Tiles that are nearly full have one size. Pages have eight for each doubling. */
hr_piece_rule hr_piece_for_tile, hr_piece_for_page;
/* Also for the ragged fields of tiles. Spare pieces of so many sizes would not keep to a limit. */
hr_piece_rule hr_piece_for_any_tile;

/* What is no piece comes from `other`, or with NULL from the heap. */
void hr_piece_memory_init(hr_piece_memory *memory, hr_piece_rule *rule, size_t most_bytes,
                          const hr_allocator *other);
/* All that it gave out must have been freed. */
void hr_piece_memory_free(hr_piece_memory *memory);
