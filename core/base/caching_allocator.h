/* Keeps freed blocks by their size, and gives the latest out again. It is for many users whose
 * needs come and go: each would otherwise keep its own largest, or have the system clear new pages
 * all the time. Any thread may use it. */
#pragma once

#include "core/base/alloc.h"

#include <stdint.h>

/* Keeps up to `most_bytes` of freed blocks, and gets new ones from `backing`, or from the heap if
 * that is NULL. NULL when out of memory. */
hr_allocator *hr_caching_allocator_create(const hr_allocator *backing, int64_t most_bytes);
/* All blocks must be back. Accepts NULL. */
void hr_caching_allocator_free(hr_allocator *allocator);
