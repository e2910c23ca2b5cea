/* Reading integers whose type is known only at run time. */
#pragma once

#include "core/base/bytes.h"
#include "core/tensor/tensor.h"

/* One of an array of integers, which need not be aligned. A uint64 keeps its bits. */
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
