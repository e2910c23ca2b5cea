/* Comparisons for qsort(). */
#pragma once

#include <string.h>

/* Of items that are, or start with, a pointer to a string. The order is bytewise. */
static inline int hr_compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}
