#include "readers/arrow/widen.h"

#include "core/base/error.h"
#include "core/base/half.h"

#include <float.h>

static bool is_signed(hr_dtype dtype)
{
    return dtype == HR_INT8 || dtype == HR_INT16 || dtype == HR_INT32 || dtype == HR_INT64;
}

/* The size of the narrowest signed integer or float that stands for an integer of another kind. */
static size_t doubled_size(hr_dtype dtype)
{
    return HR_MIN(2 * hr_item_size(dtype), 8);
}

hr_dtype hr_wider_dtype(hr_dtype a, hr_dtype b)
{
    static const hr_dtype floats[] = {[2] = HR_FLOAT16, [4] = HR_FLOAT32, [8] = HR_FLOAT64};
    static const hr_dtype integers[] = {[2] = HR_INT16, [4] = HR_INT32, [8] = HR_INT64};
    if (a == b) return a;
    if (a == HR_BOOL || b == HR_BOOL) return 0;
    if (hr_dtype_is_float(a) != hr_dtype_is_float(b)) {
        hr_dtype real = hr_dtype_is_float(a) ? a : b, integer = real == a ? b : a;
        return floats[HR_MAX(hr_item_size(real), doubled_size(integer))];
    }
    if (is_signed(a) == is_signed(b)) return hr_item_size(a) > hr_item_size(b) ? a : b;
    hr_dtype with_sign = is_signed(a) ? a : b, without = with_sign == a ? b : a;
    return integers[HR_MAX(hr_item_size(with_sign), doubled_size(without))];
}

static double real_at(hr_dtype dtype, const uint8_t *at)
{
    switch (dtype) {
    case HR_FLOAT16: return hr_from_float16(hr_load_le16(at));
    case HR_FLOAT32: return hr_bits_float(hr_load_le32(at));
    case HR_UINT64: return (double)hr_load_le64(at);
    default: return (double)hr_integer_at(dtype, at, 0);
    }
}

static void store_real(hr_dtype dtype, double value, uint8_t *to)
{
    if (dtype == HR_FLOAT64)
        memcpy(to, &value, sizeof value);
    else if (dtype == HR_FLOAT32)
        hr_store_le32(to, hr_float_bits((float)value));
    else
        hr_store_le16(to, hr_to_float16((float)value));
}

/* Only an integer of 64 bits can have more digits than the float that stands for it. */
static bool is_exact_as_real(hr_dtype dtype, const uint8_t *at)
{
    if (dtype != HR_INT64 && dtype != HR_UINT64) return true;
    uint64_t size = hr_load_le64(at);
    if (dtype == HR_INT64 && (int64_t)size < 0) size = -size;
    return !size || size >> __builtin_ctzll(size) < (uint64_t)1 << DBL_MANT_DIG;
}

static bool widen_to_real(hr_widening how, const uint8_t *from, uint8_t *to)
{
    store_real(how.to, real_at(how.from, from), to);
    return is_exact_as_real(how.from, from);
}

static bool widen_integer(hr_widening how, const uint8_t *from, uint8_t *to)
{
    int64_t value = hr_integer_at(how.from, from, 0);
    if (how.from == HR_UINT64 && value < 0) return false;
    if (__builtin_mul_overflow(value, how.factor, &value)) return false;
    memcpy(to, &value, hr_item_size(how.to));
    return hr_integer_at(how.to, to, 0) == value;
}

bool hr_widen(hr_widening how, const void *from, void *to, size_t count)
{
    size_t from_size = hr_item_size(how.from), to_size = hr_item_size(how.to);
    if (how.from == how.to && how.factor == 1) {
        if (count) memcpy(to, from, count * to_size);
        return true;
    }
    const uint8_t *in = from;
    uint8_t *out = to;
    for (size_t i = 0; i < count; i++, in += from_size, out += to_size) {
        bool fits =
            hr_dtype_is_float(how.to) ? widen_to_real(how, in, out) : widen_integer(how, in, out);
        if (!fits) return false;
    }
    return true;
}
