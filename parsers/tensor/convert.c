#include "parsers/tensor/convert.h"

#include "core/base/arm/neon.h"
#include "core/base/bytes.h"
#include "core/base/half.h"

#if HR_X86
#include <immintrin.h>
#endif

enum { BLOCK = 512 }; /* elements in the working type at a time */

static bool fits_float32(hr_dtype dtype)
{
    return hr_dtype_is_float(dtype) && dtype != HR_FLOAT64;
}

hr_conversion hr_cast_conversion(hr_dtype from, hr_dtype to)
{
    hr_dtype working = from == HR_FLOAT64 || to == HR_FLOAT64 ? HR_FLOAT64 : HR_INT64;
    if (fits_float32(from) || fits_float32(to)) working = HR_FLOAT32;
    return (hr_conversion){.from = from, .working = working, .to = to};
}

hr_conversion hr_scale_conversion(hr_dtype from, double factor, double offset)
{
    hr_conversion conversion =
        hr_cast_conversion(from, hr_dtype_is_float(from) ? from : HR_FLOAT32);
    conversion.scales = true;
    conversion.factor = factor;
    conversion.offset = offset;
    return conversion;
}

bool hr_conversion_join(const hr_conversion *first, hr_conversion *second)
{
    if (first->to != HR_FLOAT32 || (first->scales && second->scales)) return false;
    /* There and back again would look like a copy. */
    if (first->from == second->to && !first->scales && !second->scales) return false;
    hr_conversion both = first->scales ? *first : *second;
    both.from = first->from;
    both.to = second->to;
    *second = both;
    return true;
}

/* Adding minus zero changes nothing, not even the sign of a zero. */
static double addend(const hr_conversion *conversion)
{
    return conversion->offset == 0 ? -0.0 : conversion->offset;
}

#define LOAD(dtype, type, value)                        \
    case dtype:                                         \
        for (size_t i = 0; i < count; i++) {            \
            type x;                                     \
            memcpy(&x, input + i * sizeof x, sizeof x); \
            output[i] = (value);                        \
        }                                               \
        break

#define LOAD_INTEGERS(from_uint64)  \
    LOAD(HR_BOOL, uint8_t, x != 0); \
    LOAD(HR_INT8, int8_t, (int)x);  \
    LOAD(HR_UINT8, uint8_t, x);     \
    LOAD(HR_INT16, int16_t, x);     \
    LOAD(HR_UINT16, uint16_t, x);   \
    LOAD(HR_INT32, int32_t, x);     \
    LOAD(HR_UINT32, uint32_t, x);   \
    LOAD(HR_INT64, int64_t, x);     \
    LOAD(HR_UINT64, uint64_t, from_uint64)

/* The plain loops are inlined into one function per tier, which the compiler vectorises. */
HR_INLINE void load_int64(hr_dtype from, int64_t *restrict output, const uint8_t *input,
                          size_t count)
{
    switch (from) {
        LOAD_INTEGERS(HR_MIN(x, (uint64_t)INT64_MAX));
    default: __builtin_unreachable();
    }
}

HR_INLINE void load_float32(const hr_conversion *conversion, float *restrict output,
                            const uint8_t *input, size_t count)
{
    switch (conversion->from) {
        LOAD_INTEGERS(x);
        LOAD(HR_FLOAT16, uint16_t, hr_from_float16(x));
        LOAD(HR_BFLOAT16, uint16_t, hr_from_bfloat16(x));
        LOAD(HR_FLOAT32, float, x);
        LOAD(HR_FLOAT64, double, x);
    default: __builtin_unreachable();
    }
    if (!conversion->scales) return;
    float factor = (float)conversion->factor, offset = (float)addend(conversion);
    for (size_t i = 0; i < count; i++) output[i] = output[i] * factor + offset;
}

HR_INLINE void load_float64(const hr_conversion *conversion, double *restrict output,
                            const uint8_t *input, size_t count)
{
    switch (conversion->from) {
        LOAD_INTEGERS(x);
        LOAD(HR_FLOAT64, double, x);
    default: __builtin_unreachable();
    }
    if (!conversion->scales) return;
    double factor = conversion->factor, offset = addend(conversion);
    for (size_t i = 0; i < count; i++) output[i] = output[i] * factor + offset;
}

#define STORE(dtype, type, value)                \
    case dtype:                                  \
        for (size_t i = 0; i < count; i++) {     \
            __typeof__(*input) x = input[i];     \
            ((type *)output)[i] = (type)(value); \
        }                                        \
        break

/* A `high` that a float cannot hold rounds up to a power of two, which is just out of range. */
#define STORE_CLAMPED(dtype, type, low, high)        \
    STORE(dtype, type,                               \
          x >= (__typeof__(x))(high)  ? (type)(high) \
          : x > (__typeof__(x))(low)  ? (type)x      \
          : x <= (__typeof__(x))(low) ? (type)(low)  \
                                      : 0)

#define STORE_NARROW_INTEGERS                               \
    STORE(HR_BOOL, uint8_t, x != 0);                        \
    STORE_CLAMPED(HR_INT8, int8_t, INT8_MIN, INT8_MAX);     \
    STORE_CLAMPED(HR_UINT8, uint8_t, 0, UINT8_MAX);         \
    STORE_CLAMPED(HR_INT16, int16_t, INT16_MIN, INT16_MAX); \
    STORE_CLAMPED(HR_UINT16, uint16_t, 0, UINT16_MAX);      \
    STORE_CLAMPED(HR_INT32, int32_t, INT32_MIN, INT32_MAX); \
    STORE_CLAMPED(HR_UINT32, uint32_t, 0, UINT32_MAX)

#define STORE_INTEGERS                                      \
    STORE_NARROW_INTEGERS;                                  \
    STORE_CLAMPED(HR_INT64, int64_t, INT64_MIN, INT64_MAX); \
    STORE_CLAMPED(HR_UINT64, uint64_t, 0, UINT64_MAX)

HR_INLINE void store_int64(hr_dtype to, void *restrict output, const int64_t *input, size_t count)
{
    switch (to) {
        STORE_NARROW_INTEGERS;
        STORE(HR_UINT64, uint64_t, HR_MAX(x, 0));
    default: __builtin_unreachable();
    }
}

HR_INLINE void store_float32(hr_dtype to, void *restrict output, const float *input, size_t count)
{
    switch (to) {
        STORE_INTEGERS;
        STORE(HR_FLOAT16, uint16_t, hr_to_float16(x));
        STORE(HR_BFLOAT16, uint16_t, hr_to_bfloat16(x));
        STORE(HR_FLOAT64, double, x);
    default: __builtin_unreachable();
    }
}

HR_INLINE void store_float64(hr_dtype to, void *restrict output, const double *input, size_t count)
{
    switch (to) {
        STORE_INTEGERS;
    default: __builtin_unreachable();
    }
}

typedef void half_kernel(uint16_t *output, const float *input, size_t count);

HR_INLINE void convert(const hr_conversion *conversion, uint8_t *output, const uint8_t *input,
                       size_t count, half_kernel *to_half)
{
    _Alignas(64) union {
        int64_t int64[BLOCK];
        float float32[BLOCK];
        double float64[BLOCK];
    } block;
    hr_dtype working = conversion->working, to = conversion->to;
    for (size_t n; count; count -= n) {
        n = HR_MIN(count, BLOCK);
        bool stores = working != to;
        void *loaded = stores ? &block : (void *)output;
        if (working == HR_INT64) {
            load_int64(conversion->from, loaded, input, n);
            if (stores) store_int64(to, output, loaded, n);
        } else if (working == HR_FLOAT64) {
            load_float64(conversion, loaded, input, n);
            if (stores) store_float64(to, output, loaded, n);
        } else {
            load_float32(conversion, loaded, input, n);
            if (to_half && to == HR_FLOAT16)
                to_half((void *)output, loaded, n);
            else if (stores)
                store_float32(to, output, loaded, n);
        }
        input += n * hr_item_size(conversion->from);
        output += n * hr_item_size(to);
    }
}

static void convert_c(const hr_conversion *conversion, void *output, const void *input,
                      size_t count)
{
    convert(conversion, output, input, count, NULL);
}

static void copy(const hr_conversion *conversion, void *output, const void *input, size_t count)
{
    if (count) memcpy(output, input, count * hr_item_size(conversion->to));
}

#if HR_X86
HR_TARGET_AVX2 static void to_half_avx2(uint16_t *output, const float *input, size_t count)
{
    size_t i = 0;
    for (; i + 8 <= count; i += 8)
        _mm_storeu_si128((void *)(output + i),
                         _mm256_cvtps_ph(_mm256_loadu_ps(input + i), _MM_FROUND_TO_NEAREST_INT));
    for (; i < count; i++) output[i] = hr_to_float16(input[i]);
}

HR_TARGET_AVX2 static void convert_avx2(const hr_conversion *conversion, void *output,
                                        const void *input, size_t count)
{
    convert(conversion, output, input, count, to_half_avx2);
}

HR_TARGET_AVX512 static void convert_avx512(const hr_conversion *conversion, void *output,
                                            const void *input, size_t count)
{
    convert(conversion, output, input, count, to_half_avx2);
}

/* uint8 to float32, the commonest case, in a single loop. */
HR_TARGET_AVX2 static void pixels_avx2(const hr_conversion *conversion, void *output,
                                       const void *input, size_t count)
{
    float factor = conversion->scales ? (float)conversion->factor : 1;
    float offset = (float)addend(conversion), *to = output;
    const uint8_t *from = input;
    size_t i = 0;
#pragma GCC unroll 4
    for (; i < count / 8 * 8; i += 8) {
        __m256 x = _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(from + i)));
        _mm256_storeu_ps(to + i, x * factor + offset);
    }
    for (; i < count; i++) to[i] = (float)from[i] * factor + offset;
}

HR_TARGET_AVX512 static void pixels_avx512(const hr_conversion *conversion, void *output,
                                           const void *input, size_t count)
{
    float factor = conversion->scales ? (float)conversion->factor : 1;
    float offset = (float)addend(conversion), *to = output;
    const uint8_t *from = input;
    size_t i = 0;
#pragma GCC unroll 4
    for (; i < count / 16 * 16; i += 16) {
        __m512i wide = _mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)(from + i)));
        _mm512_storeu_ps(to + i, _mm512_cvtepi32_ps(wide) * factor + offset);
    }
    if (i == count) return;
    __mmask16 rest = (__mmask16)((1u << (count - i)) - 1);
    __m512i wide = _mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(rest, from + i));
    _mm512_mask_storeu_ps(to + i, rest, _mm512_cvtepi32_ps(wide) * factor + offset);
}
#elif HR_ARM
static void to_half_neon(uint16_t *output, const float *input, size_t count)
{
    size_t i = 0;
    for (; i + 8 <= count; i += 8) {
        float16x4_t first = vcvt_f16_f32(vld1q_f32(input + i));
        vst1q_u16(output + i, (uint16x8_t)vcvt_high_f16_f32(first, vld1q_f32(input + i + 4)));
    }
    for (; i < count; i++) output[i] = hr_to_float16(input[i]);
}

static void convert_neon(const hr_conversion *conversion, void *output, const void *input,
                         size_t count)
{
    convert(conversion, output, input, count, to_half_neon);
}

static void pixels_neon(const hr_conversion *conversion, void *output, const void *input,
                        size_t count)
{
    float factor = conversion->scales ? (float)conversion->factor : 1;
    float offset = (float)addend(conversion), *to = output;
    const uint8_t *from = input;
    size_t i = 0;
    for (; i < count / 16 * 16; i += 16) {
        uint8x16_t bytes = vld1q_u8(from + i);
        for (uint32_t quarter = 0; quarter < 4; quarter++)
            vst1q_f32(to + i + 4 * quarter,
                      vcvtq_f32_s32(hr_neon_quarter(bytes, quarter)) * factor + offset);
    }
    for (; i < count; i++) to[i] = (float)from[i] * factor + offset;
}
#endif

hr_convert_kernel *hr_convert_select(const hr_conversion *conversion, hr_cpu_flags cpu)
{
    if (conversion->from == conversion->to && !conversion->scales) return copy;
    bool pixels = conversion->from == HR_UINT8 && conversion->to == HR_FLOAT32;
#if HR_X86
    if (cpu & HR_CPU_AVX512) return pixels ? pixels_avx512 : convert_avx512;
    if (cpu & HR_CPU_AVX2) return pixels ? pixels_avx2 : convert_avx2;
#elif HR_ARM
    if (cpu & HR_CPU_NEON) return pixels ? pixels_neon : convert_neon;
#endif
    (void)cpu, (void)pixels;
    return convert_c;
}

void hr_store_number(hr_dtype dtype, double value, void *output)
{
    hr_conversion conversion = hr_cast_conversion(HR_FLOAT64, dtype);
    _Alignas(8) uint8_t converted[8];
    convert_c(&conversion, converted, &value, 1);
    memcpy(output, converted, hr_item_size(dtype));
}

double hr_load_number(hr_dtype dtype, const void *input)
{
    hr_conversion conversion = hr_cast_conversion(dtype, HR_FLOAT64);
    double value;
    convert_c(&conversion, &value, input, 1);
    return value;
}

bool hr_store_fitting_number(hr_dtype dtype, double value, void *output)
{
    hr_store_number(dtype, value, output);
    return hr_dtype_is_float(dtype) || hr_load_number(dtype, output) == value;
}
