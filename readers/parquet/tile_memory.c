#include "readers/parquet/tile_memory.h"

#include "readers/parquet/tile.h"

/* All memory that it gives out follows HR_ALIGN bytes, whose last says whether it is a piece. */
#define PIECE_BYTES ((size_t)HR_TILE_BYTES + 2 * HR_ALIGN)
/* Two huge pages. */
#define SLAB_BYTES ((size_t)4 << 20)

/* Needs the lock. */
static uint8_t *take_piece(hr_tile_memory *memory)
{
    uint8_t *piece = memory->first_spare;
    if (piece) {
        memcpy(&memory->first_spare, piece, sizeof memory->first_spare);
        return piece;
    }
    if (!memory->slab_left) {
        void *slab = hr_malloc_aligned(SLAB_BYTES);
        if (!slab || !hr_buf_append(&memory->slabs, &slab, sizeof slab)) {
            hr_free(slab);
            return NULL;
        }
        memory->slab_left = SLAB_BYTES / PIECE_BYTES;
    }
    uint8_t *slab = HR_BUF_ITEMS(memory->slabs, void *)[HR_BUF_COUNT(memory->slabs, void *) - 1];
    return slab + --memory->slab_left * PIECE_BYTES;
}

static void *give(const hr_allocator *allocator, size_t size)
{
    hr_tile_memory *memory = (hr_tile_memory *)allocator;
    size_t whole = HR_ALIGN + size;
    bool is_piece = whole > PIECE_BYTES / 4 * 3 && whole <= PIECE_BYTES;
    uint8_t *start;
    if (is_piece) {
        pthread_mutex_lock(&memory->lock);
        start = take_piece(memory);
        pthread_mutex_unlock(&memory->lock);
    } else {
        start =
            memory->other ? memory->other->alloc(memory->other, whole) : hr_malloc_aligned(whole);
    }
    if (!start) return NULL;
    start[HR_ALIGN - 1] = is_piece;
    return start + HR_ALIGN;
}

static void take_back(const hr_allocator *allocator, void *given)
{
    hr_tile_memory *memory = (hr_tile_memory *)allocator;
    uint8_t *start = (uint8_t *)given - HR_ALIGN;
    if (start[HR_ALIGN - 1]) {
        pthread_mutex_lock(&memory->lock);
        memcpy(start, &memory->first_spare, sizeof memory->first_spare);
        memory->first_spare = start;
        pthread_mutex_unlock(&memory->lock);
    } else if (memory->other) {
        memory->other->free(memory->other, start);
    } else {
        hr_free(start);
    }
}

void hr_tile_memory_init(hr_tile_memory *memory, const hr_allocator *other)
{
    *memory = (hr_tile_memory){.allocator = {give, take_back}, .other = other};
    pthread_mutex_init(&memory->lock, NULL);
}

void hr_tile_memory_free(hr_tile_memory *memory)
{
    for (size_t i = 0; i < HR_BUF_COUNT(memory->slabs, void *); i++)
        hr_free(HR_BUF_ITEMS(memory->slabs, void *)[i]);
    hr_buf_free(&memory->slabs);
    pthread_mutex_destroy(&memory->lock);
}
