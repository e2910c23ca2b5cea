#include "parsers/image/render/kernels.h"
#include "parsers/image/render/x86/simd.h"

#if HR_X86

/* Byte i of part p of 16 RGB pixels belongs to channel (i + p) % 3. So blending the three parts by
 * i % 3 collects a channel, in an order that one shuffle puts right. */
HR_TARGET_AVX2 HR_INLINE __m128i blend_thirds(__m128i at0, __m128i at1, __m128i at2)
{
    const __m128i ones = _mm_setr_epi8(0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0, -1, 0, 0);
    return _mm_blendv_epi8(_mm_blendv_epi8(at0, at1, ones), at2, _mm_slli_si128(ones, 1));
}

HR_TARGET_AVX2 static void split(uint8_t *planes, size_t pitch, const uint8_t *pixels, size_t count)
{
    /* Pixel x has channel c in byte (3 x + c) % 16 of its part. A shuffle takes indices modulo
     * 16. */
    const __m128i order = _mm_setr_epi8(0, 3, 6, 9, 12, 15, 2, 5, 8, 11, 14, 1, 4, 7, 10, 13);
    size_t x = 0;
    for (; x + 16 <= count; x += 16) {
        __m128i parts[3];
        for (int p = 0; p < 3; p++) parts[p] = hr_load128(pixels + 3 * x + 16 * p);
        for (int c = 0; c < 3; c++) {
            __m128i mixed = blend_thirds(parts[c], parts[(c + 2) % 3], parts[(c + 1) % 3]);
            __m128i shuffle = _mm_add_epi8(order, _mm_set1_epi8((char)c));
            hr_store128(planes + c * pitch + x, _mm_shuffle_epi8(mixed, shuffle));
        }
    }
    hr_image_kernels_c.split(planes + x, pitch, pixels + 3 * x, count - x);
}

HR_TARGET_AVX2 static void merge(uint8_t *pixels, const uint8_t *planes, size_t pitch, size_t count)
{
    /* The inverse of split()'s. As 3 * 11 is 1 modulo 16, byte i takes pixel 11 (i - c), which
     * is 11 i + 5 c. */
    const __m128i order = _mm_setr_epi8(0, 11, 6, 1, 12, 7, 2, 13, 8, 3, 14, 9, 4, 15, 10, 5);
    size_t x = 0;
    for (; x + 16 <= count; x += 16) {
        __m128i mixed[3];
        for (int c = 0; c < 3; c++)
            mixed[c] = _mm_shuffle_epi8(hr_load128(planes + c * pitch + x),
                                        _mm_add_epi8(order, _mm_set1_epi8((char)(5 * c))));
        for (int p = 0; p < 3; p++)
            hr_store128(pixels + 3 * x + 16 * p,
                        blend_thirds(mixed[p], mixed[(p + 1) % 3], mixed[(p + 2) % 3]));
    }
    hr_image_kernels_c.merge(pixels + 3 * x, planes + x, pitch, count - x);
}

HR_TARGET_AVX2 static void reverse(uint8_t *out, const uint8_t *in, size_t count)
{
    const __m128i order = _mm_setr_epi8(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
    size_t x = 0;
    for (; x + 32 <= count; x += 32) {
        __m256i halves =
            _mm256_shuffle_epi8(hr_load256(in + count - 32 - x), _mm256_set_m128i(order, order));
        hr_store256(out + x, _mm256_permute4x64_epi64(halves, 0x4E));
    }
    if (x < count) hr_image_kernels_c.reverse(out + x, in, count - x);
}

/* As hr_to_halves() does it. The values are never NaN. */
HR_TARGET_AVX2 HR_INLINE __m128i to_bfloat16(__m256 values)
{
    __m256i bits = _mm256_castps_si256(values);
    __m256i odd = _mm256_and_si256(_mm256_srli_epi32(bits, 16), _mm256_set1_epi32(1));
    bits = _mm256_add_epi32(bits, _mm256_add_epi32(odd, _mm256_set1_epi32(0x7FFF)));
    bits = _mm256_srli_epi32(bits, 16);
    return _mm_packus_epi32(_mm256_castsi256_si128(bits), _mm256_extracti128_si256(bits, 1));
}

typedef struct affine_vectors {
    __m256 scale, bias;
} affine_vectors;

HR_TARGET_AVX2 HR_INLINE void store_floats(void *out, size_t x, hr_dtype dtype, const uint8_t *in,
                                           affine_vectors affine, bool bypass_cache)
{
    __m256i bytes = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)(in + x)));
    __m256 values =
        _mm256_add_ps(_mm256_mul_ps(_mm256_cvtepi32_ps(bytes), affine.scale), affine.bias);
    if (dtype == HR_FLOAT32) {
        if (bypass_cache)
            _mm256_stream_ps((float *)out + x, values);
        else
            _mm256_storeu_ps((float *)out + x, values);
        return;
    }
    __m128i halves = dtype == HR_FLOAT16 ? _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT)
                                         : to_bfloat16(values);
    if (bypass_cache)
        _mm_stream_si128((void *)((uint16_t *)out + x), halves);
    else
        hr_store128((uint16_t *)out + x, halves);
}

/* Up to the last whole vector. After three, the channels come round again. */
HR_TARGET_AVX2 HR_INLINE size_t to_float_vectors(void *out, hr_dtype dtype, const uint8_t *in,
                                                 size_t count, const hr_affine *affine,
                                                 bool bypass_cache)
{
    affine_vectors phases[3];
    for (size_t i = 0; i < 3; i++)
        phases[i] = (affine_vectors){_mm256_loadu_ps(affine->scale + 8 * i % 3),
                                     _mm256_loadu_ps(affine->bias + 8 * i % 3)};
    size_t x = 0;
    for (; x + 24 <= count; x += 24)
        for (size_t i = 0; i < 3; i++)
            store_floats(out, x + 8 * i, dtype, in, phases[i], bypass_cache);
    for (size_t i = 0; i < 2 && x + 8 <= count; i++, x += 8)
        store_floats(out, x, dtype, in, phases[i], bypass_cache);
    return x;
}

HR_TARGET_AVX2 static void to_float(void *out, hr_dtype dtype, const uint8_t *in, size_t count,
                                    const hr_affine *affine, bool bypass_cache)
{
    /* The usual case gets a loop with no choices in it. */
    size_t done = dtype == HR_FLOAT32 && bypass_cache
                      ? to_float_vectors(out, HR_FLOAT32, in, count, affine, true)
                      : to_float_vectors(out, dtype, in, count, affine, bypass_cache);
    if (done < count) hr_to_float_from(done, out, dtype, in, count, affine);
}

static void fence(void)
{
    _mm_sfence();
}

HR_TARGET_AVX2 static void blend(uint8_t *restrict bytes, const uint8_t *restrict base,
                                 size_t count, float factor)
{
    hr_blend(bytes, base, count, factor);
}

void hr_image_kernels_add_avx2(hr_image_kernels *kernels)
{
    *kernels = (hr_image_kernels){
        .split = split,
        .merge = merge,
        .reverse = reverse,
        .slant = hr_slant_rgb_avx2,
        .to_float = to_float,
        .fence = fence,
        .blend = blend,
    };
    hr_image_kernels_add_resampling_avx2(kernels);
}

#endif
