/* Numbers of one type as those of a type that holds them too. */
#pragma once

#include "core/base/bytes.h"
#include "core/tensor/tensor.h"

typedef struct hr_widening {
    hr_dtype from, to;
    int64_t factor; /* 1, unless these are times that become a finer unit */
} hr_widening;

/* The type that pyarrow's permissive promotion gives two types, or 0 if it has none. */
hr_dtype hr_wider_dtype(hr_dtype a, hr_dtype b);

/* Neither side needs to be aligned. False if a value does not fit: only a time, or a uint64 that
 * becomes an int64, can fail to. */
bool hr_widen(hr_widening how, const void *from, void *to, size_t count);

/* One of an array of integers, which need not be aligned. A uint64 may come out negative. */
static inline int64_t hr_integer_at(hr_dtype dtype, const void *integers, int64_t index)
{
    const uint8_t *at = (const uint8_t *)integers + (size_t)index * hr_item_size(dtype);
    switch (dtype) {
    case HR_INT8: return *at - (*at & 0x80) * 2;
    case HR_UINT8:
    case HR_BOOL: return *at;
    case HR_INT16: return (int16_t)hr_load_le16(at);
    case HR_UINT16: return hr_load_le16(at);
    case HR_INT32: return (int32_t)hr_load_le32(at);
    case HR_UINT32: return hr_load_le32(at);
    default: return (int64_t)hr_load_le64(at);
    }
}
