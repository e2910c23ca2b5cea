#include "parsers/image/render/raster.h"

#include "core/base/half.h"

#include <math.h>

#define AS_IS(value) (value)

#define LOAD(type, widen)                                     \
    for (int run = 0; run < runs; run++, values += length) {  \
        const uint8_t *in = raster.data + run * raster.right; \
        for (size_t i = 0; i < length; i++) {                 \
            type item;                                        \
            memcpy(&item, in + i * sizeof item, sizeof item); \
            values[i] = (double)widen(item);                  \
        }                                                     \
    }                                                         \
    break

void hr_raster_load(hr_raster raster, int count, double *values)
{
    /* Pixels without gaps are one run of samples, whose loop is vectorised. */
    bool is_dense = raster.right == raster.bands * (ptrdiff_t)hr_item_size(raster.dtype);
    int runs = is_dense ? 1 : count;
    size_t length = (size_t)raster.bands * (is_dense ? count : 1);
    switch (raster.dtype) {
    case HR_BOOL:
    case HR_UINT8: LOAD(uint8_t, AS_IS);
    case HR_INT8: LOAD(int8_t, AS_IS);
    case HR_UINT16: LOAD(uint16_t, AS_IS);
    case HR_INT16: LOAD(int16_t, AS_IS);
    case HR_UINT32: LOAD(uint32_t, AS_IS);
    case HR_INT32: LOAD(int32_t, AS_IS);
    case HR_UINT64: LOAD(uint64_t, AS_IS);
    case HR_INT64: LOAD(int64_t, AS_IS);
    case HR_FLOAT16: LOAD(uint16_t, hr_from_float16);
    case HR_BFLOAT16: LOAD(uint16_t, hr_from_bfloat16);
    case HR_FLOAT32: LOAD(float, AS_IS);
    case HR_FLOAT64: LOAD(double, AS_IS);
    }
}

/* A cast then drops the fraction. */
static inline double round_within(double value, double least, double most)
{
    value += copysign(0.5, value);
    value = value > least ? value : least;
    return value < most ? value : most;
}

#define STORE(type, expression)                                       \
    for (size_t i = 0; i < count; i++) {                              \
        type item = (type)(expression);                               \
        memcpy((uint8_t *)out + i * sizeof item, &item, sizeof item); \
    }                                                                 \
    break

void hr_raster_store(const double *values, size_t count, hr_dtype dtype, void *out)
{
    switch (dtype) {
    case HR_BOOL: STORE(uint8_t, values[i] >= 0.5);
    case HR_UINT8: STORE(uint8_t, round_within(values[i], 0, UINT8_MAX));
    case HR_INT8: STORE(int8_t, round_within(values[i], INT8_MIN, INT8_MAX));
    case HR_UINT16: STORE(uint16_t, round_within(values[i], 0, UINT16_MAX));
    case HR_INT16: STORE(int16_t, round_within(values[i], INT16_MIN, INT16_MAX));
    case HR_UINT32: STORE(uint32_t, round_within(values[i], 0, UINT32_MAX));
    case HR_INT32: STORE(int32_t, round_within(values[i], INT32_MIN, INT32_MAX));
    /* These end at the last double that they hold. */
    case HR_UINT64: STORE(uint64_t, round_within(values[i], 0, 0x1p64 - 2048));
    case HR_INT64: STORE(int64_t, round_within(values[i], -0x1p63, 0x1p63 - 1024));
    case HR_FLOAT16: STORE(uint16_t, hr_to_float16((float)values[i]));
    case HR_BFLOAT16: STORE(uint16_t, hr_to_bfloat16((float)values[i]));
    case HR_FLOAT32: STORE(float, values[i]);
    case HR_FLOAT64: STORE(double, values[i]);
    }
}
