#include "core/base/alloc.h"

#include "core/base/fault.h"

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_PAGE ((size_t)2 << 20)
/* A smaller block is not worth a system call, nor the page faults of its next use. */
#define LEAST_RETURNED_BYTES ((size_t)256 << 10)

_Atomic(hr_fault_fn) hr_fault_hook;

void *hr_malloc(size_t size)
{
    return hr_realloc(NULL, size);
}

void *hr_calloc(size_t count, size_t size)
{
    size_t total;
    if (hr_fault(HR_FAULT_ALLOC) || __builtin_mul_overflow(count, size, &total)) return NULL;
    return calloc(total ? total : 1, 1);
}

void *hr_realloc(void *memory, size_t size)
{
    if (hr_fault(HR_FAULT_ALLOC) || size > PTRDIFF_MAX) return NULL;
    return realloc(memory, size ? size : 1);
}

void *hr_malloc_aligned(size_t size)
{
    if (hr_fault(HR_FAULT_ALLOC) || size > PTRDIFF_MAX) return NULL;
    void *memory = NULL;
    size_t huge_part = size >= 2 * HUGE_PAGE ? size / HUGE_PAGE * HUGE_PAGE : 0;
    if (posix_memalign(&memory, huge_part ? HUGE_PAGE : HR_ALIGN, size ? size : 1)) return NULL;
    if (huge_part) (void)madvise(memory, huge_part, MADV_HUGEPAGE);
    return memory;
}

void hr_free(void *memory)
{
    free(memory);
}

void hr_free_to_system(void *memory)
{
    size_t size = malloc_usable_size(memory);
    if (size >= LEAST_RETURNED_BYTES) {
        /* Only the pages that lie wholly inside it. */
        size_t page = (size_t)sysconf(_SC_PAGESIZE), before = -(uintptr_t)memory & (page - 1);
        (void)madvise((char *)memory + before, (size - before) / page * page, MADV_DONTNEED);
    }
    free(memory);
}

/* A frugal block follows HR_ALIGN bytes that begin with the size of its mapping, or with 0 if it is
 * on the heap. Advice to use huge pages would stay with the heap, and swell it, after a free(). */
static void *map_block(size_t size)
{
    if (hr_fault(HR_FAULT_ALLOC)) return NULL;
    void *block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) return NULL;
    if (size >= 2 * HUGE_PAGE) (void)madvise(block, size, MADV_HUGEPAGE);
    return block;
}

static void *frugal_alloc(const hr_allocator *self, size_t size)
{
    (void)self;
    if (size > PTRDIFF_MAX - HR_ALIGN) return NULL;
    size_t whole = HR_ALIGN + size, mapped = size >= LEAST_RETURNED_BYTES ? whole : 0;
    size_t *block = mapped ? map_block(whole) : hr_malloc_aligned(whole);
    if (!block) return NULL;
    *block = mapped;
    return (char *)block + HR_ALIGN;
}

static void frugal_free(const hr_allocator *self, void *memory)
{
    (void)self;
    size_t *block = (void *)((char *)memory - HR_ALIGN);
    if (*block)
        (void)munmap(block, *block);
    else
        free(block);
}

const hr_allocator hr_frugal_allocator = {frugal_alloc, frugal_free};
