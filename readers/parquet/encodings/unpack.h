/* Unpacks integers of a few bits each, lowest bit first. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/cpu.h"

/* Unpacks `groups` of eight values of 0 to 32 bits, and returns the greatest. It may read 16 bytes
 * past the last group. */
typedef uint32_t hr_unpack_fn(const uint8_t *from, int width, size_t groups, uint32_t *to);

hr_unpack_fn *hr_unpack_for(hr_cpu_flags cpu);
/* Plain C defines it. */
hr_unpack_fn hr_unpack_c, hr_unpack_avx2;
