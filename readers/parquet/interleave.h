/* From columns to rows. */
#pragma once

#include "core/base/cpu.h"

#include <stddef.h>
#include <stdint.h>

/* Row r, at `to + r * stride`, gets value r of each of `count` columns in turn. All values have
 * `size` bytes, and nothing need be aligned. */
typedef void hr_interleave_kernel(uint8_t *to, size_t stride, const uint8_t *const *columns,
                                  size_t count, size_t size, size_t rows);

hr_interleave_kernel *hr_interleave_select(hr_cpu_flags cpu);

/* memcpy() for rows that will not be read for long, so that they need not pass through the caches.
 * Both sides start on a cache line, and have room for the whole of their last one. */
typedef void hr_stow_kernel(uint8_t *to, const uint8_t *from, size_t size);

hr_stow_kernel *hr_stow_select(hr_cpu_flags cpu);
/* Call it after stowing, before another thread may read the rows. */
void hr_stow_finish(void);
