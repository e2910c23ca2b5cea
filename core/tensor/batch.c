#include "core/tensor/batch.h"

#include "core/base/arena.h"

#include <string.h>

int64_t hr_batch_size(const hr_batch *batch)
{
    return batch->size;
}

const hr_tensor *hr_batch_get(const hr_batch *batch, const char *name)
{
    for (int field = 0; field < batch->field_count; field++)
        if (strcmp(batch->names[field], name) == 0) return &batch->tensors[field];
    return NULL;
}

int hr_batch_field_count(const hr_batch *batch)
{
    return batch->field_count;
}

const char *hr_batch_field_name(const hr_batch *batch, int field)
{
    return field >= 0 && field < batch->field_count ? batch->names[field] : NULL;
}

const hr_tensor *hr_batch_field(const hr_batch *batch, int field)
{
    return field >= 0 && field < batch->field_count ? &batch->tensors[field] : NULL;
}

hr_batch *hr_batch_retain(hr_batch *batch)
{
    atomic_fetch_add_explicit(&batch->references, 1, memory_order_relaxed);
    return batch;
}

void hr_batch_release(hr_batch *batch)
{
    if (batch && atomic_fetch_sub(&batch->references, 1) == 1) batch->destroy(batch);
}

hr_status hr_tensor_sample(const hr_tensor *batched, int64_t sample, hr_arena *arena,
                           hr_tensor *out, hr_error *err)
{
    *out = *batched;
    int64_t first = sample, end = sample + 1;
    for (int level = 0; level < batched->lod_levels; level++) {
        const int64_t *offsets = batched->lod[level].items;
        size_t count = (size_t)(end - first) + 1;
        int64_t *rebased = hr_arena_alloc(arena, count * sizeof *rebased);
        if (!rebased) return hr_no_memory(err);
        for (size_t i = 0; i < count; i++)
            rebased[i] = offsets[first + (int64_t)i] - offsets[first];
        out->lod[level] = (hr_offsets){rebased, count};
        first = offsets[first];
        end = offsets[end];
    }
    out->shape[0] = 1;
    if (first) out->data = (uint8_t *)batched->data + (size_t)first * hr_tensor_bytes(out);
    if (batched->lod_levels) {
        out->shape[0] = end - first;
    } else {
        out->rank--;
        memmove(out->shape, out->shape + 1, (size_t)out->rank * sizeof *out->shape);
    }
    return HR_OK;
}
