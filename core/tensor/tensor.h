/* The LoDTensor. It is a view: whoever makes one owns its elements and offsets. */
#pragma once

#include "core/base/error.h"
#include "core/tensor/dtype.h"

#define HR_MAX_LOD 4

/* One level of LoD. */
typedef struct hr_offsets {
    const int64_t *items; /* ascending from 0 */
    size_t count;         /* one more than the sequences */
} hr_offsets;

typedef struct hr_device hr_device;

struct hr_tensor {
    hr_dtype dtype;
    int rank;
    int64_t shape[HR_MAX_RANK];
    void *data;
    hr_device *device; /* where `data` is; NULL for the host */
    int lod_levels;
    hr_offsets lod[HR_MAX_LOD];            /* always on the host */
    const int64_t *device_lod[HR_MAX_LOD]; /* the same offsets on `device`, or NULL */
};

/* The bytes of an array. False if a size is negative or the product overflows. */
static inline bool hr_shape_bytes(hr_dtype dtype, const int64_t *shape, int rank, size_t *bytes)
{
    int64_t total = (int64_t)hr_item_size(dtype);
    for (int d = 0; d < rank; d++)
        if (shape[d] < 0 || __builtin_mul_overflow(total, shape[d], &total)) return false;
    *bytes = (size_t)total;
    return true;
}

size_t hr_tensor_bytes(const hr_tensor *tensor);

/* Fails with HR_EDATA unless each level ascends from 0 to the length of the next. */
hr_status hr_tensor_check_lod(const hr_tensor *tensor, hr_error *err);

/* "[3,?,224]", for use as `hr_shape_text(...).text`. */
typedef struct hr_shape_string {
    char text[HR_MAX_RANK * 21 + 3];
} hr_shape_string;
hr_shape_string hr_shape_text(const int64_t *shape, int rank);
