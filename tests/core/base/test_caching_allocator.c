#include "core/base/caching_allocator.h"

#include <criterion/criterion.h>
#include <string.h>

enum { KIB = 1024 };

static int allocated, freed;

static void *count_alloc(const hr_allocator *self, size_t size)
{
    (void)self;
    allocated++;
    return hr_malloc_aligned(size);
}

static void count_free(const hr_allocator *self, void *memory)
{
    (void)self;
    freed++;
    hr_free(memory);
}

static const hr_allocator counting = {count_alloc, count_free};

static void *take(const hr_allocator *cache, size_t size)
{
    void *memory = cache->alloc(cache, size);
    cr_assert(memory && (uintptr_t)memory % HR_ALIGN == 0);
    return memset(memory, 0xA5, size);
}

Test(caching_allocator, gives_the_latest_block_of_like_size_again_and_frees_the_oldest)
{
    hr_allocator *cache = hr_caching_allocator_create(&counting, 130 * KIB);
    void *oldest = take(cache, 8 * KIB), *older = take(cache, 64 * KIB);
    void *latest = take(cache, 63 * KIB);
    cache->free(cache, oldest);
    cache->free(cache, older);
    cr_assert_eq(freed, 0);
    cache->free(cache, latest);
    cr_assert_eq(freed, 1);

    cr_assert_eq(take(cache, 64 * KIB), latest);
    cr_assert_eq(take(cache, 61 * KIB), older);
    cr_assert_eq(allocated, 3);
    cache->free(cache, latest);
    cache->free(cache, older);
    hr_caching_allocator_free(cache);
    cr_assert_eq(freed, 3);
}

Test(caching_allocator, serves_any_size_and_keeps_no_huge_block)
{
    hr_allocator *cache = hr_caching_allocator_create(&counting, INT64_MAX / 2);
    for (size_t size = 0; size < 300 * KIB; size += 1 + size / 50)
        cache->free(cache, take(cache, size));
    cr_assert_eq(freed, 0);
    cache->free(cache, cache->alloc(cache, 31 * KIB * KIB));
    cr_assert_eq(freed, 1);
    cr_assert_null(cache->alloc(cache, SIZE_MAX));
    hr_caching_allocator_free(cache);
    cr_assert_eq(freed, allocated);
}
