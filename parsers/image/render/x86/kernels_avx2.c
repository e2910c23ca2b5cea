/* A 22-bit weight takes two 16-bit multiplications, whose sums are joined at the end. */
#include "core/base/bytes.h"
#include "parsers/image/render/kernels.h"
#include "parsers/image/render/x86/simd.h"

#if HR_X86

typedef struct sums {
    __m256i low, high;
} sums;

HR_TARGET_AVX2 HR_INLINE void add_products(sums *to, __m256i pixels, __m256i low, __m256i high)
{
    to->low = _mm256_add_epi32(to->low, _mm256_madd_epi16(pixels, low));
    to->high = _mm256_add_epi32(to->high, _mm256_madd_epi16(pixels, high));
}

HR_TARGET_AVX2 HR_INLINE __m256i join(sums parts)
{
    return _mm256_add_epi32(parts.low, _mm256_slli_epi32(parts.high, HR_WEIGHT_SPLIT));
}

HR_TARGET_AVX2 HR_INLINE __m256i to_pixels(const sums parts[4])
{
    /* Rounding after the first pack takes half as many additions. mulhrs gives
     * (a b + 2^14) >> 15, which for b = 2^14 is (a + 1) >> 1. The packs clamp. */
    __m256i doubled[4], one = _mm256_set1_epi16(1 << 14);
    for (int i = 0; i < 4; i++) doubled[i] = _mm256_srai_epi32(join(parts[i]), HR_WEIGHT_BITS - 1);
    return _mm256_packus_epi16(
        _mm256_mulhrs_epi16(_mm256_packs_epi32(doubled[0], doubled[1]), one),
        _mm256_mulhrs_epi16(_mm256_packs_epi32(doubled[2], doubled[3]), one));
}

/* Eight outputs at a time, each four of which find a pair of taps within 16 bytes. */
HR_TARGET_AVX2 HR_INLINE void across_pairs(const hr_filter *filter, uint8_t *const *out,
                                           const uint8_t *const *in, int count, int pairs)
{
    const __m256i *weights = filter->packed;
    /* Packs work within each half, so line i has its first four outputs in 32-bit lane i, and
     * its last four in lane 4 + i. */
    const __m256i by_line = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    for (int x = 0; x < filter->count; x += 8, weights += 2 * pairs) {
        __m256i shuffle = hr_load256(filter->shuffles + 4 * (size_t)x);
        size_t left = filter->starts[x], right = filter->starts[x + 4];
        for (int line = 0; line < count; line += 4) {
            sums parts[4] = {0};
            for (int p = 0; p < pairs; p++) {
                for (int i = 0; i < 4; i++) {
                    const uint8_t *at = in[line + i] + 2 * p;
                    __m256i bytes = _mm256_set_m128i(hr_load128(at + right), hr_load128(at + left));
                    add_products(&parts[i], _mm256_shuffle_epi8(bytes, shuffle), weights[2 * p],
                                 weights[2 * p + 1]);
                }
            }
            uint64_t lines[4];
            hr_store256(lines, _mm256_permutevar8x32_epi32(to_pixels(parts), by_line));
            for (int i = 0; i < 4; i++) hr_store_le64(out[line + i] + x, lines[i]);
        }
    }
}

HR_TARGET_AVX2 static void across_near(const hr_filter *filter, uint8_t *const *out,
                                       const uint8_t *const *in, int count)
{
    int pairs = hr_ceil_div(filter->taps, 2);
    if (pairs == 1)
        across_pairs(filter, out, in, count, 1);
    else if (pairs == 2)
        across_pairs(filter, out, in, count, 2);
    else
        across_pairs(filter, out, in, count, pairs);
}

/* For strong shrinking: one output at a time, 16 taps to a vector. */
HR_TARGET_AVX2 static void across_far(const hr_filter *filter, uint8_t *const *out,
                                      const uint8_t *const *in, int count)
{
    int runs = hr_ceil_div(filter->taps, 16);
    for (int line = 0; line < count; line += 4) {
        const __m256i *weights = filter->packed;
        for (int x = 0; x < filter->count; x++) {
            sums parts[4] = {0};
            for (int r = 0, at = filter->starts[x]; r < runs; r++, at += 16, weights += 2)
                for (int i = 0; i < 4; i++)
                    add_products(&parts[i], _mm256_cvtepu8_epi16(hr_load128(in[line + i] + at)),
                                 weights[0], weights[1]);
            __m256i halves = _mm256_hadd_epi32(_mm256_hadd_epi32(join(parts[0]), join(parts[1])),
                                               _mm256_hadd_epi32(join(parts[2]), join(parts[3])));
            __m128i total =
                _mm_add_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
            total = _mm_add_epi32(total, _mm_set1_epi32(HR_WEIGHT_HALF));
            total = _mm_packs_epi32(_mm_srai_epi32(total, HR_WEIGHT_BITS), total);
            uint32_t pixels = (uint32_t)_mm_cvtsi128_si32(_mm_packus_epi16(total, total));
            for (int i = 0; i < 4; i++) out[line + i][x] = (uint8_t)(pixels >> 8 * i);
        }
    }
}

bool hr_prepare_across_avx2(hr_filter *filter, hr_arena *arena)
{
    if (hr_filter_reach(filter, 4) + 2 > 16) {
        filter->across = across_far;
        return hr_filter_pack(filter, 1, 16, 2, arena);
    }
    int padded = hr_round_up(filter->count, 8);
    uint8_t *shuffles = hr_arena_alloc(arena, 4 * (size_t)padded);
    if (!shuffles) return false;
    for (int x = 0; x < padded; x++) {
        uint32_t offset = (uint32_t)(filter->starts[x] - filter->starts[x & ~3]);
        /* The four indices are offset, 0x80, offset + 1 and 0x80. An index with its top bit set
         * gives 0, so two neighbouring taps come out as 16-bit numbers. */
        hr_store_le32(shuffles + 4 * (size_t)x, offset * 0x00010001 + 0x80018000);
    }
    filter->shuffles = shuffles;
    filter->across = across_near;
    return hr_filter_pack(filter, 8, 2, 2, arena);
}

static bool prepare_down(hr_filter *filter, hr_arena *arena)
{
    return hr_filter_pack(filter, 1, 2, 2, arena);
}

HR_TARGET_AVX2 HR_INLINE void down_pairs(const int32_t *weights, uint8_t *out,
                                         const uint8_t *const *in, size_t count, int pairs)
{
    const __m256i zero = _mm256_setzero_si256();
    for (size_t x = 0; x < count; x += 32) {
        sums parts[4] = {0};
        for (int p = 0; p < pairs; p++) {
            __m256i upper = hr_load256(in[2 * p] + x), lower = hr_load256(in[2 * p + 1] + x);
            __m256i both[2] = {_mm256_unpacklo_epi8(upper, lower),
                               _mm256_unpackhi_epi8(upper, lower)};
            __m256i low = _mm256_set1_epi32(weights[2 * p]);
            __m256i high = _mm256_set1_epi32(weights[2 * p + 1]);
            for (int i = 0; i < 2; i++) {
                add_products(&parts[2 * i], _mm256_unpacklo_epi8(both[i], zero), low, high);
                add_products(&parts[2 * i + 1], _mm256_unpackhi_epi8(both[i], zero), low, high);
            }
        }
        hr_store256(out + x, to_pixels(parts));
    }
}

HR_TARGET_AVX2 static void down(const hr_filter *filter, int y, uint8_t *out,
                                const uint8_t *const *in, size_t count)
{
    const int32_t *weights = filter->packed;
    weights += (size_t)y * hr_round_up(filter->taps, 2);
    int pairs = hr_ceil_div(filter->lengths[y], 2);
    if (pairs == 1)
        down_pairs(weights, out, in, count, 1);
    else if (pairs == 2)
        down_pairs(weights, out, in, count, 2);
    else
        down_pairs(weights, out, in, count, pairs);
}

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
    for (; x + 16 <= count; x += 16)
        hr_store128(out + x, _mm_shuffle_epi8(hr_load128(in + count - 16 - x), order));
    hr_image_kernels_c.reverse(out + x, in, count - x);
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

HR_TARGET_AVX2 static void to_float(void *out, hr_dtype dtype, const uint8_t *in, size_t count,
                                    const hr_affine *affine, bool bypass_cache)
{
    size_t x = 0;
    /* The phase is x % 3, and 8 is -1 modulo 3. */
    for (size_t phase = 0; x + 8 <= count; x += 8, phase = phase ? phase - 1 : 2) {
        __m256i bytes = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)(in + x)));
        __m256 values =
            _mm256_mul_ps(_mm256_cvtepi32_ps(bytes), _mm256_loadu_ps(affine->scale + phase));
        values = _mm256_add_ps(values, _mm256_loadu_ps(affine->bias + phase));
        if (dtype == HR_FLOAT32) {
            if (bypass_cache)
                _mm256_stream_ps((float *)out + x, values);
            else
                _mm256_storeu_ps((float *)out + x, values);
            continue;
        }
        __m128i halves = dtype == HR_FLOAT16 ? _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT)
                                             : to_bfloat16(values);
        if (bypass_cache)
            _mm_stream_si128((void *)((uint16_t *)out + x), halves);
        else
            hr_store128((uint16_t *)out + x, halves);
    }
    if (x < count) hr_to_float_from(x, out, dtype, in, count, affine);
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
        .prepare_across = hr_prepare_across_avx2,
        .prepare_down = prepare_down,
        .down = down,
        .split = split,
        .merge = merge,
        .reverse = reverse,
        .to_float = to_float,
        .fence = fence,
        .blend = blend,
    };
}

#endif
