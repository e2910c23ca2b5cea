#include "pipeline/ranks/caching_allocator.h"

#include "core/base/buf.h"

#include <pthread.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(memory, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(memory, size) ((void)0)
#endif

/* With what the frugal allocator adds, it is a whole number of huge pages. That gap also keeps the
 * ranges of two segments from ever being neighbours. */
#define SEGMENT_BYTES (((size_t)16 << 20) - HR_ALIGN)
/* A larger block would leave too much of a segment unused. */
#define LARGEST_BLOCK (SEGMENT_BYTES / 4)
/* The search for a range ends at one that is no more than this part too large. */
#define SLACK_PART 8

typedef struct free_range {
    uint8_t *start;
    size_t size;
} free_range;

/* The HR_ALIGN bytes before a block begin with its whole size. */
typedef struct caching_allocator {
    hr_allocator allocator;
    const hr_allocator *backing;
    pthread_mutex_t lock; /* of all that follows */
    hr_buf ranges;        /* of free_range, by address. No two are neighbours */
    size_t blocks, segments;
    bool has_empty_segment;
} caching_allocator;

/* ---- All of these need the lock. ---- */

static free_range *first_range(const caching_allocator *self)
{
    return HR_BUF_ITEMS(self->ranges, free_range);
}

static free_range *end_of_ranges(const caching_allocator *self)
{
    return first_range(self) + HR_BUF_COUNT(self->ranges, free_range);
}

static void remove_range(caching_allocator *self, free_range *range)
{
    memmove(range, range + 1, (size_t)(end_of_ranges(self) - range - 1) * sizeof *range);
    self->ranges.size -= sizeof *range;
}

/* Returns the range that it has become a part of. */
static free_range *add_range(caching_allocator *self, free_range added)
{
    ASAN_POISON_MEMORY_REGION(added.start, added.size);
    free_range *at = first_range(self), *end = end_of_ranges(self);
    while (at < end && (uintptr_t)at->start < (uintptr_t)added.start) at++;
    if (at < end && added.start + added.size == at->start) {
        *at = (free_range){added.start, added.size + at->size};
    } else {
        memmove(at + 1, at, (size_t)(end - at) * sizeof *at);
        self->ranges.size += sizeof *at;
        *at = added;
    }
    if (at == first_range(self) || at[-1].start + at[-1].size != at->start) return at;
    at[-1].size += at->size;
    remove_range(self, at);
    return at - 1;
}

/* NULL if none is large enough. */
static free_range *best_fit(const caching_allocator *self, size_t size)
{
    free_range *best = NULL;
    for (free_range *each = first_range(self); each < end_of_ranges(self); each++) {
        if (each->size < size || (best && best->size <= each->size)) continue;
        best = each;
        if (best->size <= size + size / SLACK_PART) break;
    }
    return best;
}

/* NULL when out of memory. */
static uint8_t *cut_block(caching_allocator *self, size_t size)
{
    /* Freeing must not fail, so there is room for as many ranges as there can come to be. */
    size_t most_ranges = self->blocks + self->segments + 2;
    if (!hr_buf_room(&self->ranges, most_ranges * sizeof(free_range) - self->ranges.size))
        return NULL;
    free_range *range = best_fit(self, size);
    if (!range) {
        uint8_t *segment = self->backing->alloc(self->backing, SEGMENT_BYTES);
        if (!segment) return NULL;
        self->segments++;
        range = add_range(self, (free_range){segment, SEGMENT_BYTES});
    }
    if (range->size == SEGMENT_BYTES) self->has_empty_segment = false;
    uint8_t *block = range->start;
    *range = (free_range){block + size, range->size - size};
    if (!range->size) remove_range(self, range);
    self->blocks++;
    return block;
}

/* Returns a segment that is no longer needed, or NULL. */
static uint8_t *put_back(caching_allocator *self, uint8_t *block, size_t size)
{
    free_range *range = add_range(self, (free_range){block, size});
    self->blocks--;
    if (range->size < SEGMENT_BYTES) return NULL;
    if (!self->has_empty_segment) {
        self->has_empty_segment = true;
        return NULL;
    }
    uint8_t *segment = range->start;
    remove_range(self, range);
    self->segments--;
    return segment;
}

/* ---- The allocator ---- */

static void free_segment(const caching_allocator *self, uint8_t *segment)
{
    ASAN_UNPOISON_MEMORY_REGION(segment, SEGMENT_BYTES);
    self->backing->free(self->backing, segment);
}

static void *give(const hr_allocator *allocator, size_t size)
{
    caching_allocator *self = (caching_allocator *)allocator;
    if (size > PTRDIFF_MAX) return NULL;
    size_t whole = HR_ALIGN + (size + HR_ALIGN - 1) / HR_ALIGN * HR_ALIGN;
    uint8_t *block;
    if (whole > LARGEST_BLOCK) {
        block = self->backing->alloc(self->backing, whole);
    } else {
        pthread_mutex_lock(&self->lock);
        block = cut_block(self, whole);
        pthread_mutex_unlock(&self->lock);
    }
    if (!block) return NULL;
    ASAN_UNPOISON_MEMORY_REGION(block, sizeof whole);
    ASAN_UNPOISON_MEMORY_REGION(block + HR_ALIGN, size);
    *(size_t *)block = whole;
    return block + HR_ALIGN;
}

static void take_back(const hr_allocator *allocator, void *memory)
{
    caching_allocator *self = (caching_allocator *)allocator;
    uint8_t *block = (uint8_t *)memory - HR_ALIGN;
    size_t whole = *(size_t *)block;
    if (whole > LARGEST_BLOCK) {
        self->backing->free(self->backing, block);
        return;
    }
    pthread_mutex_lock(&self->lock);
    uint8_t *spare = put_back(self, block, whole);
    pthread_mutex_unlock(&self->lock);
    if (spare) free_segment(self, spare);
}

hr_allocator *hr_caching_allocator_create(const hr_allocator *backing)
{
    caching_allocator *self = hr_malloc(sizeof *self);
    if (!self) return NULL;
    *self = (caching_allocator){.allocator = {give, take_back}, .backing = backing};
    pthread_mutex_init(&self->lock, NULL);
    return &self->allocator;
}

void hr_caching_allocator_free(hr_allocator *allocator)
{
    caching_allocator *self = (caching_allocator *)allocator;
    if (!self) return;
    if (self->has_empty_segment) free_segment(self, first_range(self)->start);
    hr_buf_free(&self->ranges);
    pthread_mutex_destroy(&self->lock);
    hr_free(self);
}
