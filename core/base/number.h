/* Whole strings as numbers, whatever the locale. For options and headers, not for hot paths. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An optional sign, then decimal digits. False on anything else, and on overflow. */
bool hr_parse_int64(const char *text, size_t length, int64_t *value);
/* The same, perhaps followed by K, M or G for a power of 1024. */
bool hr_parse_size(const char *text, int64_t *value);

/* Decimal notation, "inf" or "nan", correctly rounded; what is too large becomes infinite.
 * False on anything else, and on more than 1023 characters. */
bool hr_parse_double(const char *text, size_t length, double *value);
bool hr_parse_float(const char *text, size_t length, float *value);
