/* The decimals of tables as float64, since tensors have no such type. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define HR_DECIMAL_MAX_BYTES 32

/* The double nearest to a little-endian two's complement integer of 1 to HR_DECIMAL_MAX_BYTES
 * bytes, divided by ten to the power of `scale`. */
double hr_decimal_to_double(const uint8_t *bytes, size_t size, int32_t scale);
