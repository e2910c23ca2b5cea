/* All of the library's memory comes from here, so that tests can make any allocation fail. */
#pragma once

#include <stddef.h>

/* Tensors start on this boundary, as DLPack asks. */
#define HR_ALIGN 256
/* So many readable bytes follow every hr_buf, arena allocation and mapped file, which lets SIMD
 * code load past the end of its input. Their values are arbitrary. */
#define HR_PAD 64

/* These return NULL only on failure, also for a size of 0. */
void *hr_malloc(size_t size);
void *hr_calloc(size_t count, size_t size);
void *hr_realloc(void *memory, size_t size);
/* Aligned to HR_ALIGN, and on huge pages when large. */
void *hr_malloc_aligned(size_t size);
void hr_free(void *memory);
/* The same, but the pages of a large block go back to the system. malloc() would keep them for the
 * thread that allocated it, so that each thread came to hold the largest that it had ever needed.
 */
void hr_free_to_system(void *memory);

/* Another kind of memory, such as page-locked. It returns memory aligned to HR_ALIGN, or NULL. */
typedef struct hr_allocator hr_allocator;
struct hr_allocator {
    void *(*alloc)(const hr_allocator *self, size_t size);
    void (*free)(const hr_allocator *self, void *memory);
};

/* For what must stay within a limit: large blocks come from the system, and go back to it. */
extern const hr_allocator hr_frugal_allocator;
