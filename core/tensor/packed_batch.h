/* The field of a packed batch that belongs to no one of its rows. */
#pragma once

#include "core/tensor/batch.h"

#include <string.h>

#define HR_CU_SEQLENS "_cu_seqlens"

/* Whether a tensor has the name and the type of such offsets. Sizes of 1 may follow the first. */
static inline bool hr_may_be_cu_seqlens(const char *name, const hr_tensor *tensor)
{
    return name && strcmp(name, HR_CU_SEQLENS) == 0 && tensor->dtype == HR_INT32 && tensor->rank &&
           !tensor->lod_levels && tensor->shape[0] && hr_tensor_count(tensor) == tensor->shape[0];
}

/* Whether it is the `_cu_seqlens` of packing, and not a sample's own field of that name. */
static inline bool hr_is_cu_seqlens(const hr_batch *batch, int field)
{
    const hr_tensor *tensor = &batch->tensors[field];
    return hr_may_be_cu_seqlens(batch->names[field], tensor) && tensor->shape[0] > batch->size;
}
