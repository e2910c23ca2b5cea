/* Cuts blocks from large segments, each from the free range that fits best. It is for many users
 * whose needs come and go: each would otherwise keep its own largest block, or have the system
 * clear new pages all the time. Any thread may use it. */
#pragma once

#include "core/base/alloc.h"

/* Segments and huge blocks come from `backing`, which outlives it. It keeps one empty segment at
 * most. NULL when out of memory. */
hr_allocator *hr_caching_allocator_create(const hr_allocator *backing);
/* All blocks must be back. Accepts NULL. */
void hr_caching_allocator_free(hr_allocator *allocator);
