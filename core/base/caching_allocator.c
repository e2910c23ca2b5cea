#include "core/base/caching_allocator.h"

#include <pthread.h>
#include <sys/queue.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(memory, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(memory, size) ((void)0)
#endif

/* Sizes are rounded up to 8 to 15 times a power of two, from 1 KiB to 30 MiB. */
enum { STEPS = 8, LEAST_SHIFT = 7, CLASSES = 15 * STEPS };

/* It takes the HR_ALIGN bytes before a block. */
typedef struct cached_block cached_block;
struct cached_block {
    LIST_ENTRY(cached_block) in_class;
    TAILQ_ENTRY(cached_block) by_age;
    int size_class; /* CLASSES if it is too large for one */
};

typedef struct caching_allocator {
    hr_allocator allocator;
    const hr_allocator *backing;
    pthread_mutex_t lock; /* of all that follows */
    int64_t room;
    LIST_HEAD(, cached_block) classes[CLASSES]; /* the latest first */
    TAILQ_HEAD(, cached_block) all;             /* the oldest first */
} caching_allocator;

static size_t class_bytes(int size_class)
{
    return (size_t)(STEPS + size_class % STEPS) << (LEAST_SHIFT + size_class / STEPS);
}

static int class_of(size_t size)
{
    int size_class = 0;
    while (size_class < CLASSES && class_bytes(size_class + STEPS - 1) < size) size_class += STEPS;
    while (size_class < CLASSES && class_bytes(size_class) < size) size_class++;
    return size_class;
}

/* With the lock held. */
static void take_out(caching_allocator *self, cached_block *block)
{
    LIST_REMOVE(block, in_class);
    TAILQ_REMOVE(&self->all, block, by_age);
    self->room += (int64_t)class_bytes(block->size_class);
}

static void release(const caching_allocator *self, cached_block *block)
{
    if (block->size_class < CLASSES)
        ASAN_UNPOISON_MEMORY_REGION((char *)block + HR_ALIGN, class_bytes(block->size_class));
    if (self->backing)
        self->backing->free(self->backing, block);
    else
        hr_free(block);
}

static void *give(const hr_allocator *allocator, size_t size)
{
    caching_allocator *self = (caching_allocator *)allocator;
    if (size > PTRDIFF_MAX - HR_ALIGN) return NULL;
    int size_class = class_of(size);
    size_t rounded = size;
    cached_block *block = NULL;
    if (size_class < CLASSES) {
        rounded = class_bytes(size_class);
        pthread_mutex_lock(&self->lock);
        block = LIST_FIRST(&self->classes[size_class]);
        if (block) take_out(self, block);
        pthread_mutex_unlock(&self->lock);
    }
    if (!block)
        block = self->backing ? self->backing->alloc(self->backing, HR_ALIGN + rounded)
                              : hr_malloc_aligned(HR_ALIGN + rounded);
    if (!block) return NULL;
    block->size_class = size_class;
    char *memory = (char *)block + HR_ALIGN;
    ASAN_POISON_MEMORY_REGION(memory, rounded);
    ASAN_UNPOISON_MEMORY_REGION(memory, size);
    return memory;
}

/* Until there is so much room, or no block. The system is called without the lock. */
static void release_oldest(caching_allocator *self, int64_t room)
{
    for (;;) {
        pthread_mutex_lock(&self->lock);
        cached_block *oldest = self->room < room ? TAILQ_FIRST(&self->all) : NULL;
        if (oldest) take_out(self, oldest);
        pthread_mutex_unlock(&self->lock);
        if (!oldest) return;
        release(self, oldest);
    }
}

static void take_back(const hr_allocator *allocator, void *memory)
{
    caching_allocator *self = (caching_allocator *)allocator;
    cached_block *block = (cached_block *)((char *)memory - HR_ALIGN);
    if (block->size_class == CLASSES) {
        release(self, block);
        return;
    }
    ASAN_POISON_MEMORY_REGION(memory, class_bytes(block->size_class));
    pthread_mutex_lock(&self->lock);
    LIST_INSERT_HEAD(&self->classes[block->size_class], block, in_class);
    TAILQ_INSERT_TAIL(&self->all, block, by_age);
    self->room -= (int64_t)class_bytes(block->size_class);
    pthread_mutex_unlock(&self->lock);
    release_oldest(self, 0);
}

hr_allocator *hr_caching_allocator_create(const hr_allocator *backing, int64_t most_bytes)
{
    caching_allocator *self = hr_malloc(sizeof *self);
    if (!self) return NULL;
    *self =
        (caching_allocator){.allocator = {give, take_back}, .backing = backing, .room = most_bytes};
    TAILQ_INIT(&self->all);
    pthread_mutex_init(&self->lock, NULL);
    return &self->allocator;
}

void hr_caching_allocator_free(hr_allocator *allocator)
{
    caching_allocator *self = (caching_allocator *)allocator;
    if (!self) return;
    release_oldest(self, INT64_MAX);
    pthread_mutex_destroy(&self->lock);
    hr_free(self);
}
