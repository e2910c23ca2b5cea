/* Any type to any other, a few elements at a time through a wide one. */
#include "executor/runtime/transform.h"

#include "core/base/half.h"

enum { RUN = 256 };

static void widen_integers(int64_t *restrict to, const void *from, hr_dtype type, int64_t count)
{
    switch (type) {
    case HR_INT8:
        for (int64_t i = 0; i < count; i++) to[i] = (int64_t)((const int8_t *)from)[i];
        break;
    case HR_INT16:
        for (int64_t i = 0; i < count; i++) to[i] = ((const int16_t *)from)[i];
        break;
    case HR_UINT16:
        for (int64_t i = 0; i < count; i++) to[i] = ((const uint16_t *)from)[i];
        break;
    case HR_INT32:
        for (int64_t i = 0; i < count; i++) to[i] = ((const int32_t *)from)[i];
        break;
    case HR_UINT32:
        for (int64_t i = 0; i < count; i++) to[i] = ((const uint32_t *)from)[i];
        break;
    case HR_INT64:
    case HR_UINT64:
        for (int64_t i = 0; i < count; i++) to[i] = ((const int64_t *)from)[i];
        break;
    default:
        for (int64_t i = 0; i < count; i++) to[i] = ((const uint8_t *)from)[i];
        break;
    }
}

static void widen_to_reals(double *restrict to, const void *from, hr_dtype type, int64_t count)
{
    int64_t integers[RUN];
    switch (type) {
    case HR_FLOAT16:
        for (int64_t i = 0; i < count; i++) to[i] = hr_from_float16(((const uint16_t *)from)[i]);
        break;
    case HR_BFLOAT16:
        for (int64_t i = 0; i < count; i++) to[i] = hr_from_bfloat16(((const uint16_t *)from)[i]);
        break;
    case HR_FLOAT32:
        for (int64_t i = 0; i < count; i++) to[i] = ((const float *)from)[i];
        break;
    case HR_FLOAT64:
        for (int64_t i = 0; i < count; i++) to[i] = ((const double *)from)[i];
        break;
    case HR_UINT64:
        for (int64_t i = 0; i < count; i++) to[i] = (double)((const uint64_t *)from)[i];
        break;
    default:
        widen_integers(integers, from, type, count);
        for (int64_t i = 0; i < count; i++) to[i] = (double)integers[i];
        break;
    }
}

static void narrow_integers(void *to, hr_dtype type, const int64_t *restrict from, int64_t count)
{
    switch (hr_item_size(type)) {
    case 1:
        for (int64_t i = 0; i < count; i++) ((uint8_t *)to)[i] = (uint8_t)from[i];
        break;
    case 2:
        for (int64_t i = 0; i < count; i++) ((uint16_t *)to)[i] = (uint16_t)from[i];
        break;
    case 4:
        for (int64_t i = 0; i < count; i++) ((uint32_t *)to)[i] = (uint32_t)from[i];
        break;
    default:
        for (int64_t i = 0; i < count; i++) ((int64_t *)to)[i] = from[i];
        break;
    }
}

static int64_t truncated(double value, hr_dtype type)
{
    bool is_signed = type == HR_INT8 || type == HR_INT16 || type == HR_INT32 || type == HR_INT64;
    uint64_t largest = UINT64_MAX >> (64 - 8 * hr_item_size(type) + is_signed);
    if (value >= (double)largest) return (int64_t)largest;
    if (value > 0) return (int64_t)(uint64_t)value;
    if (!is_signed || !(value < 0)) return 0;
    return value < -(double)largest || value == -0x1p63 ? (int64_t)~largest : (int64_t)value;
}

static void narrow_reals(void *to, hr_dtype type, const double *restrict from, int64_t count)
{
    int64_t integers[RUN];
    switch (type) {
    case HR_BOOL:
        for (int64_t i = 0; i < count; i++) ((uint8_t *)to)[i] = from[i] != 0;
        break;
    case HR_FLOAT16:
        for (int64_t i = 0; i < count; i++) ((uint16_t *)to)[i] = hr_to_float16((float)from[i]);
        break;
    case HR_BFLOAT16:
        for (int64_t i = 0; i < count; i++) ((uint16_t *)to)[i] = hr_to_bfloat16((float)from[i]);
        break;
    case HR_FLOAT32:
        for (int64_t i = 0; i < count; i++) ((float *)to)[i] = (float)from[i];
        break;
    case HR_FLOAT64:
        for (int64_t i = 0; i < count; i++) ((double *)to)[i] = from[i];
        break;
    default:
        for (int64_t i = 0; i < count; i++) integers[i] = truncated(from[i], type);
        narrow_integers(to, type, integers, count);
    }
}

static void bytes_to_floats(float *restrict to, const uint8_t *restrict from, int64_t count)
{
    for (int64_t i = 0; i < count; i++) to[i] = from[i];
}

void hr_cast_elements(void *to, hr_dtype to_type, const void *from, hr_dtype from_type,
                      int64_t count)
{
    if (from_type == HR_UINT8 && to_type == HR_FLOAT32) {
        bytes_to_floats(to, from, count);
        return;
    }
    bool real = hr_dtype_is_float(from_type) || hr_dtype_is_float(to_type) || to_type == HR_BOOL;
    for (int64_t done = 0; done < count; done += RUN) {
        int64_t run = HR_MIN(count - done, RUN), integers[RUN];
        double reals[RUN];
        const void *source = (const uint8_t *)from + (size_t)done * hr_item_size(from_type);
        void *target = (uint8_t *)to + (size_t)done * hr_item_size(to_type);
        if (real) {
            widen_to_reals(reals, source, from_type, run);
            narrow_reals(target, to_type, reals, run);
        } else {
            widen_integers(integers, source, from_type, run);
            narrow_integers(target, to_type, integers, run);
        }
    }
}
