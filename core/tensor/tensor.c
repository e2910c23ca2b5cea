#include "core/tensor/tensor.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

hr_dtype hr_tensor_dtype(const hr_tensor *tensor)
{
    return tensor->dtype;
}

int hr_tensor_rank(const hr_tensor *tensor)
{
    return tensor->rank;
}

const int64_t *hr_tensor_shape(const hr_tensor *tensor)
{
    return tensor->shape;
}

int64_t hr_tensor_count(const hr_tensor *tensor)
{
    int64_t count = 1;
    for (int d = 0; d < tensor->rank; d++) count *= tensor->shape[d];
    return count;
}

size_t hr_tensor_bytes(const hr_tensor *tensor)
{
    return (size_t)hr_tensor_count(tensor) * hr_item_size(tensor->dtype);
}

void *hr_tensor_data(const hr_tensor *tensor)
{
    return tensor->data;
}

int hr_tensor_lod_levels(const hr_tensor *tensor)
{
    return tensor->lod_levels;
}

const int64_t *hr_tensor_lod(const hr_tensor *tensor, int level, size_t *count)
{
    hr_offsets offsets =
        level >= 0 && level < tensor->lod_levels ? tensor->lod[level] : (hr_offsets){0};
    if (count) *count = offsets.count;
    return offsets.items;
}

hr_status hr_tensor_check_lod(const hr_tensor *tensor, hr_error *err)
{
    if (tensor->lod_levels && !tensor->rank) return hr_fail(err, HR_EDATA, "a scalar has LoD");
    for (int level = 0; level < tensor->lod_levels; level++) {
        hr_offsets lod = tensor->lod[level];
        if (!lod.count || lod.items[0] != 0)
            return hr_fail(err, HR_EDATA, "LoD level %d does not start at 0", level);
        for (size_t i = 1; i < lod.count; i++)
            if (lod.items[i] < lod.items[i - 1])
                return hr_fail(err, HR_EDATA, "LoD level %d descends at entry %zu", level, i);
        int64_t end = level + 1 < tensor->lod_levels ? (int64_t)tensor->lod[level + 1].count - 1
                                                     : tensor->shape[0];
        if (lod.items[lod.count - 1] != end)
            return hr_fail(err, HR_EDATA, "LoD level %d ends at %" PRId64 ", not at %" PRId64,
                           level, lod.items[lod.count - 1], end);
    }
    return HR_OK;
}

hr_shape_string hr_shape_text(const int64_t *shape, int rank)
{
    hr_shape_string string;
    char *at = stpcpy(string.text, "[");
    for (int d = 0; d < rank; d++) {
        if (d) *at++ = ',';
        if (shape[d] < 0)
            *at++ = '?';
        else
            at += snprintf(at, 20, "%" PRId64, shape[d]);
    }
    stpcpy(at, "]");
    return string;
}
