/* The field of a packed batch that belongs to no one of its rows. */
#pragma once

#include "core/tensor/batch.h"

#include <string.h>

/* Whether it is the `_cu_seqlens` of packing, and not a sample's own field of that name. */
static inline bool hr_is_cu_seqlens(const hr_batch *batch, int field)
{
    const hr_tensor *tensor = &batch->tensors[field];
    return strcmp(batch->names[field], "_cu_seqlens") == 0 && tensor->dtype == HR_INT32 &&
           tensor->rank == 1 && !tensor->lod_levels && tensor->shape[0] > batch->size;
}
