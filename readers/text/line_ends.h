/* The kernel that finds the ends of lines. */
#pragma once

#include "core/base/cpu.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The most bytes that one call takes. */
#define HR_LINE_SCAN_BYTES 4096

/* Writes where each LF and CR is, and returns their number. Clears `*is_ascii` if it reads a byte
 * that is not. It may read HR_PAD bytes too many, and write one position too many. */
typedef size_t (*hr_line_ends_fn)(const uint8_t *text, size_t size, uint16_t *positions,
                                  bool *is_ascii);
hr_line_ends_fn hr_line_ends_kernel(hr_cpu_flags cpu);
