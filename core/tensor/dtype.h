/* Element types. */
#pragma once

#include <headrace/tensor.h>

#include <stdbool.h>

/* 0 for an unknown name. */
hr_dtype hr_dtype_from_name(const char *name);
/* The values of Fluid's VarType.Type; 0 and -1 for what the other side lacks. */
hr_dtype hr_dtype_from_fluid(int64_t code);
int hr_dtype_to_fluid(hr_dtype dtype);

static inline bool hr_dtype_is_float(hr_dtype dtype)
{
    return dtype >= HR_FLOAT16;
}

/* hr_dtype_size() of a valid type, for hot paths. */
static inline size_t hr_item_size(hr_dtype dtype)
{
    static const uint8_t sizes[] = {0, 1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8};
    return sizes[dtype];
}
