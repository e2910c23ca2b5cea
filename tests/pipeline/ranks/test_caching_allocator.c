#include "core/random/rng.h"
#include "pipeline/ranks/caching_allocator.h"

#include <criterion/criterion.h>
#include <string.h>

#define MIB ((size_t)1 << 20)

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

static uint8_t *take(const hr_allocator *cache, size_t size)
{
    void *memory = cache->alloc(cache, size);
    if (!memory || (uintptr_t)memory % HR_ALIGN) cr_assert_fail();
    return memory;
}

Test(caching_allocator, joins_freed_neighbours_and_takes_the_range_that_fits_best)
{
    hr_allocator *cache = hr_caching_allocator_create(&counting);
    uint8_t *blocks[7];
    for (int i = 0; i < 7; i++) blocks[i] = take(cache, MIB);
    for (const int *i = (const int[]){0, 2, 1, 4, -1}; *i >= 0; i++) cache->free(cache, blocks[*i]);
    cr_assert_eq(take(cache, MIB), blocks[4]);
    cr_assert_eq(take(cache, 3 * MIB), blocks[0]);
    cr_assert_eq(allocated, 1);

    cache->free(cache, take(cache, 5 * MIB));
    cr_assert(allocated == 2 && freed == 1);
    cr_assert_null(cache->alloc(cache, SIZE_MAX));
    cache->free(cache, blocks[0]);
    for (int i = 3; i < 7; i++) cache->free(cache, blocks[i]);
    hr_caching_allocator_free(cache);
    cr_assert_eq(freed, 2);
}

Test(caching_allocator, blocks_never_overlap_and_one_segment_is_left_in_the_end)
{
    enum { SLOTS = 60 };
    hr_allocator *cache = hr_caching_allocator_create(&counting);
    hr_rng rng = {16};
    uint8_t *blocks[SLOTS] = {0};
    size_t sizes[SLOTS] = {0};
    for (int round = 0; round < 3000; round++) {
        size_t at = hr_rng_below(&rng, SLOTS);
        if (blocks[at]) cache->free(cache, blocks[at]);
        sizes[at] = hr_rng_below(&rng, 4 * MIB) >> hr_rng_below(&rng, 3) * 6;
        blocks[at] = take(cache, sizes[at]);
        if (sizes[at]) blocks[at][0] = blocks[at][sizes[at] - 1] = 0xA5;
        for (size_t other = 0; other < SLOTS; other++)
            if (other != at && (uintptr_t)blocks[at] <= (uintptr_t)blocks[other] + sizes[other] &&
                (uintptr_t)blocks[other] <= (uintptr_t)blocks[at] + sizes[at])
                cr_assert_fail("round %d", round);
    }
    cr_assert_gt(allocated, 2);
    for (size_t at = 0; at < SLOTS; at++) cache->free(cache, blocks[at]);
    cr_assert_eq(allocated - freed, 1);
    hr_caching_allocator_free(cache);
    cr_assert_eq(allocated, freed);
}
