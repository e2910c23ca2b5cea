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
