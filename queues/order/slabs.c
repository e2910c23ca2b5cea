#include "queues/order/slabs.h"

#include <stdint.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(memory, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(memory, size) ((void)0)
#endif

/* Two huge pages, which hold many blocks of the usual sizes. */
#define SLAB_BYTES ((size_t)4 << 20)

/* It takes a slab's first HR_ALIGN bytes. As many go before each piece, and name its slab. */
struct hr_slab {
    hr_slab *next;
    size_t used, pieces;
};

typedef struct header {
    hr_slab *slab; /* NULL if it is too large for one */
    size_t size;
} header;

static hr_slab *empty_slab(hr_slabs *slabs)
{
    hr_slab *slab = slabs->spare;
    if (slab) {
        slabs->spare = slab->next;
        return slab;
    }
    slab = hr_malloc_aligned(SLAB_BYTES);
    if (!slab) return NULL;
    *slab = (hr_slab){.used = HR_ALIGN};
    ASAN_POISON_MEMORY_REGION((uint8_t *)slab + HR_ALIGN, SLAB_BYTES - HR_ALIGN);
    return slab;
}

static hr_slab *slab_with_room(hr_slabs *slabs, size_t size)
{
    if (slabs->current && slabs->current->used + size <= SLAB_BYTES) return slabs->current;
    hr_slab *slab = empty_slab(slabs);
    if (slab) slabs->current = slab;
    return slab;
}

static void *give(const hr_allocator *allocator, size_t size)
{
    hr_slabs *slabs = (hr_slabs *)allocator;
    size_t whole = HR_ALIGN + (size + HR_ALIGN - 1) / HR_ALIGN * HR_ALIGN;
    hr_slab *slab = NULL;
    uint8_t *piece = NULL;
    if (whole > SLAB_BYTES / 2) {
        piece = slabs->large ? slabs->large->alloc(slabs->large, whole) : hr_malloc_aligned(whole);
    } else {
        pthread_mutex_lock(&slabs->lock);
        slab = slab_with_room(slabs, whole);
        if (slab) {
            piece = (uint8_t *)slab + slab->used;
            slab->used += whole;
            slab->pieces++;
        }
        pthread_mutex_unlock(&slabs->lock);
    }
    if (!piece) return NULL;
    ASAN_UNPOISON_MEMORY_REGION(piece, sizeof(header));
    ASAN_UNPOISON_MEMORY_REGION(piece + HR_ALIGN, size);
    *(header *)piece = (header){slab, whole};
    return piece + HR_ALIGN;
}

static void take_back(const hr_allocator *allocator, void *memory)
{
    hr_slabs *slabs = (hr_slabs *)allocator;
    header *piece = (header *)((uint8_t *)memory - HR_ALIGN);
    hr_slab *slab = piece->slab;
    if (!slab) {
        if (slabs->large)
            slabs->large->free(slabs->large, piece);
        else
            hr_free(piece);
        return;
    }
    ASAN_POISON_MEMORY_REGION(piece, piece->size);
    pthread_mutex_lock(&slabs->lock);
    slab->pieces--;
    if (!slab->pieces) {
        slab->used = HR_ALIGN;
        if (slab != slabs->current) {
            slab->next = slabs->spare;
            slabs->spare = slab;
        }
    }
    pthread_mutex_unlock(&slabs->lock);
}

void hr_slabs_init(hr_slabs *slabs, const hr_allocator *large)
{
    *slabs = (hr_slabs){.allocator = {give, take_back}, .large = large};
    pthread_mutex_init(&slabs->lock, NULL);
}

void hr_slabs_free(hr_slabs *slabs)
{
    hr_free(slabs->current);
    while (slabs->spare) {
        hr_slab *slab = slabs->spare;
        slabs->spare = slab->next;
        hr_free(slab);
    }
    pthread_mutex_destroy(&slabs->lock);
}
