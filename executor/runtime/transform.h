/* The data transform: bringing a variable to the place, layout and type that a kernel is keyed by.
 */
#pragma once

#include "executor/runtime/runtime.h"

typedef struct hr_data_key {
    hr_device *device;
    hr_dtype dtype;
    bool nhwc, sparse;
} hr_data_key;

static inline hr_data_key hr_key_of(const hr_variable *variable)
{
    return (hr_data_key){variable->tensor.device, variable->tensor.dtype, variable->nhwc,
                         variable->sparse};
}

static inline bool hr_same_key(hr_data_key a, hr_data_key b)
{
    return a.device == b.device && a.dtype == b.dtype && a.nhwc == b.nhwc && a.sparse == b.sparse;
}

/* What has been made of one variable, in a list. Each holds until that variable is written. */
typedef struct hr_derived hr_derived;

/* Makes `*variable`, whose list `derived` is, point to its value under `key`. */
hr_status hr_transform(hr_variable **variable, hr_data_key key, hr_derived **derived,
                       hr_runtime *runtime, hr_fence *fence, hr_error *err);
/* For when the list comes to stand for another variable. */
void hr_derived_outdate(hr_derived *derived);
void hr_derived_free(hr_derived *derived);

/* Moves the channels of a tensor's shape from last to second. */
void hr_shape_to_nchw(hr_tensor *tensor);
/* Floats become integers by truncation, and saturate; integers wrap. */
void hr_cast_elements(void *to, hr_dtype to_type, const void *from, hr_dtype from_type,
                      int64_t count);
