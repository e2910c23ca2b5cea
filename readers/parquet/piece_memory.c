#include "readers/parquet/piece_memory.h"

#include "readers/parquet/tile.h"

#define TILE_PIECE_BYTES ((size_t)HR_TILE_BYTES + 2 * HR_ALIGN)
#define LEAST_PAGE_PIECE_BYTES ((size_t)8 << 10)
/* Writers end a page a little after 1 MiB. */
#define MOST_PAGE_PIECE_BYTES ((size_t)3 << 19)
/* Four huge pages. */
#define SLAB_BYTES ((size_t)8 << 20)

typedef struct hr_spare_pieces spares;

/* It takes the HR_ALIGN bytes before all memory that is given out. */
typedef struct header {
    void *next_spare;
    spares *home; /* NULL if it is no piece */
} header;

size_t hr_piece_for_tile(size_t size)
{
    return size > TILE_PIECE_BYTES / 4 * 3 && size <= TILE_PIECE_BYTES ? TILE_PIECE_BYTES : 0;
}

/* The odd line keeps columns, which are read side by side, out of the same sets of a cache. */
size_t hr_piece_for_page(size_t size)
{
    if (size < LEAST_PAGE_PIECE_BYTES || size > MOST_PAGE_PIECE_BYTES) return 0;
    size_t step = (size_t)1 << (60 - __builtin_clzll(size));
    return (size + step - 1) / step * step + HR_ALIGN;
}

size_t hr_piece_for_any_tile(size_t size)
{
    if (size < TILE_PIECE_BYTES / 4) return 0;
    size_t full = hr_piece_for_tile(size);
    return full ? full : hr_piece_for_page(size);
}

/* These two need the lock. NULL if the slabs may not grow, or cannot. */
static header *cut_piece(hr_piece_memory *memory, size_t size)
{
    size_t count = HR_BUF_COUNT(memory->slabs, void *);
    if (memory->slab_left < size) {
        if (count >= memory->most_bytes / SLAB_BYTES) return NULL;
        void *slab = hr_malloc_aligned(SLAB_BYTES);
        if (!slab || !hr_buf_append(&memory->slabs, &slab, sizeof slab)) {
            hr_free(slab);
            return NULL;
        }
        memory->slab_left = SLAB_BYTES;
        count++;
    }
    memory->slab_left -= size;
    uint8_t *slab = HR_BUF_ITEMS(memory->slabs, void *)[count - 1];
    return (void *)(slab + memory->slab_left);
}

static header *take_piece(hr_piece_memory *memory, size_t size)
{
    spares *home = memory->spares;
    while (home->size && home->size != size) home++;
    home->size = size;
    header *piece = home->first;
    if (piece)
        home->first = piece->next_spare;
    else
        piece = cut_piece(memory, size);
    if (piece) piece->home = home;
    return piece;
}

static void *give(const hr_allocator *allocator, size_t size)
{
    hr_piece_memory *memory = (hr_piece_memory *)allocator;
    size_t whole = HR_ALIGN + size, piece_size = memory->rule ? memory->rule(whole) : 0;
    header *start = NULL;
    if (piece_size) {
        pthread_mutex_lock(&memory->lock);
        start = take_piece(memory, piece_size);
        pthread_mutex_unlock(&memory->lock);
    }
    if (!start) {
        start =
            memory->other ? memory->other->alloc(memory->other, whole) : hr_malloc_aligned(whole);
        if (!start) return NULL;
        start->home = NULL;
    }
    return (uint8_t *)start + HR_ALIGN;
}

static void take_back(const hr_allocator *allocator, void *given)
{
    hr_piece_memory *memory = (hr_piece_memory *)allocator;
    header *start = (void *)((uint8_t *)given - HR_ALIGN);
    if (start->home) {
        pthread_mutex_lock(&memory->lock);
        start->next_spare = start->home->first;
        start->home->first = start;
        pthread_mutex_unlock(&memory->lock);
    } else if (memory->other) {
        memory->other->free(memory->other, start);
    } else {
        hr_free(start);
    }
}

void hr_piece_memory_init(hr_piece_memory *memory, hr_piece_rule *rule, size_t most_bytes,
                          const hr_allocator *other)
{
    *memory = (hr_piece_memory){
        .allocator = {give, take_back}, .other = other, .rule = rule, .most_bytes = most_bytes};
    pthread_mutex_init(&memory->lock, NULL);
}

void hr_piece_memory_free(hr_piece_memory *memory)
{
    for (size_t i = 0; i < HR_BUF_COUNT(memory->slabs, void *); i++)
        hr_free(HR_BUF_ITEMS(memory->slabs, void *)[i]);
    hr_buf_free(&memory->slabs);
    pthread_mutex_destroy(&memory->lock);
}
