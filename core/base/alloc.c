#include "core/base/alloc.h"

#include "core/base/fault.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#define HUGE_PAGE ((size_t)2 << 20)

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
