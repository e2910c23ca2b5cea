#include "core/tensor/dtype.h"

#include <string.h>

/* uint16 has no code in the Paddle sources that we checked; it takes the free one before uint32. */
static const struct {
    const char *name;
    int fluid;
} types[] = {
    [HR_BOOL] = {"bool", 0},       [HR_INT8] = {"int8", 21},         [HR_UINT8] = {"uint8", 20},
    [HR_INT16] = {"int16", 1},     [HR_UINT16] = {"uint16", 36},     [HR_INT32] = {"int32", 2},
    [HR_UINT32] = {"uint32", 37},  [HR_INT64] = {"int64", 3},        [HR_UINT64] = {"uint64", 38},
    [HR_FLOAT16] = {"float16", 4}, [HR_BFLOAT16] = {"bfloat16", 22}, [HR_FLOAT32] = {"float32", 5},
    [HR_FLOAT64] = {"float64", 6},
};

static bool is_valid(hr_dtype dtype)
{
    return dtype >= HR_BOOL && dtype <= HR_FLOAT64;
}

size_t hr_dtype_size(hr_dtype dtype)
{
    return is_valid(dtype) ? hr_item_size(dtype) : 0;
}

const char *hr_dtype_name(hr_dtype dtype)
{
    return is_valid(dtype) ? types[dtype].name : "invalid";
}

hr_dtype hr_dtype_from_name(const char *name)
{
    for (hr_dtype dtype = HR_BOOL; dtype <= HR_FLOAT64; dtype++)
        if (strcmp(name, types[dtype].name) == 0) return dtype;
    return 0;
}

hr_dtype hr_dtype_from_fluid(int64_t code)
{
    for (hr_dtype dtype = HR_BOOL; dtype <= HR_FLOAT64; dtype++)
        if (code == types[dtype].fluid) return dtype;
    return 0;
}

int hr_dtype_to_fluid(hr_dtype dtype)
{
    return is_valid(dtype) ? types[dtype].fluid : -1;
}
