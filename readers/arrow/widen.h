/* Numbers of one type as those of a type that holds them too. */
#pragma once

#include "core/tensor/integers.h"

typedef struct hr_widening {
    hr_dtype from, to;
    int64_t factor; /* 1, unless these are times that become a finer unit */
} hr_widening;

/* The type that pyarrow's permissive promotion gives two types, or 0 if it has none. */
hr_dtype hr_wider_dtype(hr_dtype a, hr_dtype b);

/* Neither side needs to be aligned. False if a value does not fit: only a time, a uint64 that
 * becomes an int64, or an integer of 64 bits that becomes a float can fail to. */
bool hr_widen(hr_widening how, const void *from, void *to, size_t count);
