/* From the orders in which files hold arrays to ours: row-major and little-endian. */
#pragma once

#include "io/arrays/array_header.h"

/* Reverses each `item` bytes of `size`. */
void hr_swap_bytes(uint8_t *data, size_t size, size_t item);
/* Copies all `header->bytes` of an array's elements. */
void hr_array_to_native(const hr_array_header *header, const uint8_t *elements, uint8_t *into);
