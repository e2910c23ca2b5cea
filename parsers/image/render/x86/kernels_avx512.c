/* With VNNI, a 22-bit weight is three signed bytes (see HR_DIGIT_BIAS), and one instruction sums
 * four taps. Packs and unpacks work within each 128 bits, which the orders below make up for. */
#include "core/base/bytes.h"
#include "parsers/image/render/kernels.h"
#include "parsers/image/render/x86/simd.h"

#if HR_X86

typedef struct sums {
    __m512i digits[3];
} sums;

HR_TARGET_AVX512_VBMI HR_INLINE void add_products(sums *to, __m512i pixels,
                                                  const __m512i weights[3])
{
    for (int d = 0; d < 3; d++)
        to->digits[d] = _mm512_dpbusd_epi32(to->digits[d], pixels, weights[d]);
}

/* Twice the pixel, rounded down. Bits that a digit drops can never carry into it. The two
 * shifts by 8 take 16 of the weight's bits, and one more is kept for rounding: hence the 17. */
HR_TARGET_AVX512_VBMI HR_INLINE __m512i join(const sums *parts)
{
    __m512i sum = _mm512_add_epi32(parts->digits[1], _mm512_srai_epi32(parts->digits[0], 8));
    sum = _mm512_add_epi32(parts->digits[2], _mm512_srai_epi32(sum, 8));
    return _mm512_srai_epi32(sum, HR_WEIGHT_BITS - 17);
}

/* join() of one quad of taps, where each digit's sum can start from the carry. */
HR_TARGET_AVX512_VBMI HR_INLINE __m512i weigh_quad(__m512i pixels, const __m512i weights[3])
{
    __m512i sum = _mm512_dpbusd_epi32(_mm512_setzero_si512(), pixels, weights[0]);
    sum = _mm512_dpbusd_epi32(_mm512_srai_epi32(sum, 8), pixels, weights[1]);
    sum = _mm512_dpbusd_epi32(_mm512_srai_epi32(sum, 8), pixels, weights[2]);
    return _mm512_srai_epi32(sum, HR_WEIGHT_BITS - 17);
}

/* mulhrs gives (a b + 2^14) >> 15, which for b = 2^14 is (a + 1) >> 1. The packs clamp. */
HR_TARGET_AVX512_VBMI HR_INLINE __m512i to_pixels(const __m512i doubled[4])
{
    __m512i half = _mm512_set1_epi16(1 << 14);
    return _mm512_packus_epi16(
        _mm512_mulhrs_epi16(_mm512_packs_epi32(doubled[0], doubled[1]), half),
        _mm512_mulhrs_epi16(_mm512_packs_epi32(doubled[2], doubled[3]), half));
}

HR_TARGET_AVX512_VBMI HR_INLINE __m512i quads_at(const uint8_t *at, __m512i shuffle)
{
    return _mm512_permutexvar_epi8(shuffle, _mm512_loadu_si512(at));
}

HR_TARGET_AVX512_VBMI HR_INLINE void store_lines(uint8_t *const *out, int x,
                                                 const __m512i doubled[4])
{
    /* After the packs, 32-bit lane 4 q + i holds outputs 4 q to 4 q + 3 of line i. */
    const __m512i by_line = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    __m512i lines = _mm512_permutexvar_epi32(by_line, to_pixels(doubled));
    hr_store128(out[0] + x, _mm512_castsi512_si128(lines));
    hr_store128(out[1] + x, _mm512_extracti32x4_epi32(lines, 1));
    hr_store128(out[2] + x, _mm512_extracti32x4_epi32(lines, 2));
    hr_store128(out[3] + x, _mm512_extracti32x4_epi32(lines, 3));
}

/* Sixteen outputs at a time, which find a quad of taps within 64 bytes. */
HR_TARGET_AVX512_VBMI static void across_quad(const hr_filter *filter, uint8_t *const *out,
                                              const uint8_t *const *in, int count)
{
    const __m512i *packed = filter->packed;
    for (int x = 0; x < filter->count; x += 16, packed += 3) {
        __m512i shuffle = _mm512_loadu_si512(filter->shuffles + 4 * (size_t)x);
        __m512i weights[3] = {packed[0], packed[1], packed[2]};
        size_t start = filter->starts[x];
        for (int line = 0; line < count; line += 4) {
            __m512i doubled[4];
            for (int i = 0; i < 4; i++)
                doubled[i] = weigh_quad(quads_at(in[line + i] + start, shuffle), weights);
            store_lines(out + line, x, doubled);
        }
    }
}

HR_TARGET_AVX512_VBMI static void across_quads(const hr_filter *filter, uint8_t *const *out,
                                               const uint8_t *const *in, int count)
{
    const __m512i *weights = filter->packed;
    int quads = hr_ceil_div(filter->taps, 4);
    for (int x = 0; x < filter->count; x += 16, weights += 3 * quads) {
        __m512i shuffle = _mm512_loadu_si512(filter->shuffles + 4 * (size_t)x);
        size_t start = filter->starts[x];
        for (int line = 0; line < count; line += 4) {
            sums parts[4] = {0};
            for (int q = 0; q < quads; q++)
                for (int i = 0; i < 4; i++)
                    add_products(&parts[i], quads_at(in[line + i] + start + 4 * q, shuffle),
                                 weights + 3 * q);
            __m512i doubled[4];
            for (int i = 0; i < 4; i++) doubled[i] = join(&parts[i]);
            store_lines(out + line, x, doubled);
        }
    }
}

/* In each 128 bits, lane i becomes the total of the four sums of line i. */
HR_TARGET_AVX512_VBMI HR_INLINE __m512i add_up(const sums parts[4])
{
    __m512i lines[4], pairs[2];
    for (int i = 0; i < 4; i++) {
        const __m512i *digits = parts[i].digits;
        lines[i] = _mm512_add_epi32(digits[1], _mm512_slli_epi32(digits[2], 8));
        lines[i] = _mm512_add_epi32(digits[0], _mm512_slli_epi32(lines[i], 8));
    }
    for (int i = 0; i < 2; i++)
        pairs[i] = _mm512_add_epi32(_mm512_unpacklo_epi32(lines[2 * i], lines[2 * i + 1]),
                                    _mm512_unpackhi_epi32(lines[2 * i], lines[2 * i + 1]));
    return _mm512_add_epi32(_mm512_unpacklo_epi64(pairs[0], pairs[1]),
                            _mm512_unpackhi_epi64(pairs[0], pairs[1]));
}

/* For strong shrinking: four outputs at a time, which find 16 taps each within 64 bytes. */
HR_TARGET_AVX512_VBMI static void across_far(const hr_filter *filter, uint8_t *const *out,
                                             const uint8_t *const *in, int count)
{
    /* The totals come output by output, so this transposes them, 4 by 4. */
    const __m128i by_line = _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    const __m512i *weights = filter->packed;
    int runs = hr_ceil_div(filter->taps, 16);
    for (int x = 0; x < filter->count; x += 4, weights += 3 * runs) {
        __m512i shuffle = _mm512_loadu_si512(filter->shuffles + 16 * (size_t)x);
        size_t start = filter->starts[x];
        for (int line = 0; line < count; line += 4) {
            sums parts[4] = {0};
            for (int r = 0; r < runs; r++)
                for (int i = 0; i < 4; i++)
                    add_products(&parts[i], quads_at(in[line + i] + start + 16 * r, shuffle),
                                 weights + 3 * r);
            __m512i totals = _mm512_add_epi32(add_up(parts), _mm512_set1_epi32(HR_WEIGHT_HALF));
            totals =
                _mm512_max_epi32(_mm512_srai_epi32(totals, HR_WEIGHT_BITS), _mm512_setzero_si512());
            uint32_t lines[4];
            hr_store128(lines, _mm_shuffle_epi8(_mm512_cvtusepi32_epi8(totals), by_line));
            for (int i = 0; i < 4; i++) hr_store_le32(out[line + i] + x, lines[i]);
        }
    }
}

/* A vector's 64 bytes serve `group` outputs with `run` taps each. The shuffle gives each output
 * the bytes from its own first tap on, counted from that of its group. */
static bool prepare_across(hr_filter *filter, hr_arena *arena)
{
    int group = hr_filter_reach(filter, 16) + 4 <= 64 ? 16 : 4, run = 64 / group;
    if (hr_filter_reach(filter, group) + run > 64) return hr_prepare_across_avx2(filter, arena);
    int padded = hr_round_up(filter->count, group);
    uint8_t *shuffles = hr_arena_alloc(arena, (size_t)run * padded);
    if (!shuffles) return false;
    filter->shuffles = shuffles;
    for (int x = 0; x < padded; x++) {
        uint32_t offset = (uint32_t)(filter->starts[x] - filter->starts[x & -group]);
        for (int t = 0; t < run; t += 4, shuffles += 4)
            hr_store_le32(shuffles, (offset + t) * HR_BYTE_ONES + HR_BYTE_RAMP);
    }
    filter->across = group == 4 ? across_far : filter->taps <= 4 ? across_quad : across_quads;
    return hr_filter_pack(filter, group, run, 3, arena);
}

static bool prepare_down(hr_filter *filter, hr_arena *arena)
{
    return hr_filter_pack(filter, 1, 4, 3, arena);
}

/* Puts each column's four pixels side by side, in the order that to_pixels() undoes. */
HR_TARGET_AVX512_VBMI HR_INLINE void load_columns(__m512i columns[4], const uint8_t *const *in,
                                                  size_t x)
{
    __m512i lines[4];
    for (int i = 0; i < 4; i++) lines[i] = _mm512_loadu_si512(in[i] + x);
    __m512i upper = _mm512_unpacklo_epi8(lines[0], lines[1]);
    __m512i lower = _mm512_unpacklo_epi8(lines[2], lines[3]);
    columns[0] = _mm512_unpacklo_epi16(upper, lower);
    columns[1] = _mm512_unpackhi_epi16(upper, lower);
    upper = _mm512_unpackhi_epi8(lines[0], lines[1]);
    lower = _mm512_unpackhi_epi8(lines[2], lines[3]);
    columns[2] = _mm512_unpacklo_epi16(upper, lower);
    columns[3] = _mm512_unpackhi_epi16(upper, lower);
}

HR_TARGET_AVX512_VBMI HR_INLINE void spread_weights(__m512i weights[3], const int32_t *packed)
{
    for (int d = 0; d < 3; d++) weights[d] = _mm512_set1_epi32(packed[d]);
}

HR_TARGET_AVX512_VBMI static void down(const hr_filter *filter, int y, uint8_t *out,
                                       const uint8_t *const *in, size_t count)
{
    const int32_t *packed = filter->packed;
    packed += (size_t)y * hr_ceil_div(filter->taps, 4) * 3;
    int quads = hr_ceil_div(filter->lengths[y], 4);
    __m512i weights[3], columns[4], doubled[4];
    if (quads == 1) {
        const uint8_t *lines[4] = {in[0], in[1], in[2], in[3]};
        spread_weights(weights, packed);
        for (size_t x = 0; x < count; x += 64) {
            load_columns(columns, lines, x);
            for (int i = 0; i < 4; i++) doubled[i] = weigh_quad(columns[i], weights);
            _mm512_storeu_si512(out + x, to_pixels(doubled));
        }
        return;
    }
    for (size_t x = 0; x < count; x += 64) {
        sums parts[4] = {0};
        for (int q = 0; q < quads; q++) {
            spread_weights(weights, packed + 3 * q);
            load_columns(columns, in + 4 * q, x);
            for (int i = 0; i < 4; i++) add_products(&parts[i], columns[i], weights);
        }
        for (int i = 0; i < 4; i++) doubled[i] = join(&parts[i]);
        _mm512_storeu_si512(out + x, to_pixels(doubled));
    }
}

/* Byte i of part p of 64 RGB pixels belongs to channel (i + p) % 3. So blending the three parts by
 * i % 3 collects a channel, in an order that one permutation puts right. The masks have
 * every third bit set, from bit 1 and from bit 2. */
HR_TARGET_AVX512 HR_INLINE __m512i blend_thirds(__m512i at0, __m512i at1, __m512i at2)
{
    return _mm512_mask_mov_epi8(_mm512_mask_mov_epi8(at0, 0x2492492492492492, at1),
                                0x4924924924924924, at2);
}

/* Byte i is i * step + start. A permutation reads its low six bits alone. */
HR_TARGET_AVX512 HR_INLINE __m512i ramp(int step, int start)
{
    uint8_t bytes[64];
    for (int i = 0; i < 64; i++) bytes[i] = (uint8_t)(i * step + start);
    return _mm512_loadu_si512(bytes);
}

/* The mask of the bytes from `at` on, of `size` in all. */
HR_TARGET_AVX512 HR_INLINE __mmask64 bytes_within(size_t at, size_t size)
{
    return _bzhi_u64(~(uint64_t)0, (unsigned)HR_MIN(size - HR_MIN(at, size), 64));
}

HR_TARGET_AVX512_VBMI static void split(uint8_t *planes, size_t pitch, const uint8_t *pixels,
                                        size_t count)
{
    for (size_t x = 0; x < count; x += 64) {
        __m512i parts[3];
        for (size_t p = 0, at = 3 * x; p < 3; p++, at += 64)
            parts[p] = _mm512_maskz_loadu_epi8(bytes_within(at, 3 * count), pixels + at);
        for (int c = 0; c < 3; c++) {
            __m512i mixed = blend_thirds(parts[c], parts[(c + 2) % 3], parts[(c + 1) % 3]);
            _mm512_mask_storeu_epi8(planes + c * pitch + x, bytes_within(x, count),
                                    _mm512_permutexvar_epi8(ramp(3, c), mixed));
        }
    }
}

HR_TARGET_AVX512_VBMI static void merge(uint8_t *pixels, const uint8_t *planes, size_t pitch,
                                        size_t count)
{
    for (size_t x = 0; x < count; x += 64) {
        __m512i mixed[3];
        /* Byte i must hold the pixel x for which 3 x + c is i, modulo 64. As 3 * 43 is 1 modulo 64,
         * that is 43 (i - c). */
        for (int c = 0; c < 3; c++)
            mixed[c] = _mm512_permutexvar_epi8(
                ramp(43, -43 * c),
                _mm512_maskz_loadu_epi8(bytes_within(x, count), planes + c * pitch + x));
        for (size_t p = 0, at = 3 * x; p < 3; p++, at += 64)
            _mm512_mask_storeu_epi8(pixels + at, bytes_within(at, 3 * count),
                                    blend_thirds(mixed[p], mixed[(p + 1) % 3], mixed[(p + 2) % 3]));
    }
}

HR_TARGET_AVX512 HR_INLINE __m512 apply(__m128i bytes, const hr_affine *affine, size_t phase)
{
    __m512 values = _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(bytes));
    values = _mm512_mul_ps(values, _mm512_loadu_ps(affine->scale + phase));
    return _mm512_add_ps(values, _mm512_loadu_ps(affine->bias + phase));
}

HR_TARGET_AVX512 static void to_float(void *out, hr_dtype dtype, const uint8_t *in, size_t count,
                                      const hr_affine *affine, bool bypass_cache)
{
    /* The phase is x % 3, and 16 is 1 modulo 3. */
    size_t x = 0, phase = 0;
    for (; bypass_cache && x < count; x += 16, phase = phase == 2 ? 0 : phase + 1) {
        __m512 values = apply(hr_load128(in + x), affine, phase);
        if (dtype == HR_FLOAT32)
            _mm512_stream_ps((float *)out + x, values);
        else
            _mm256_stream_si256((void *)((uint16_t *)out + x), hr_to_halves(values, dtype));
    }
    for (; x < count; x += 16, phase = phase == 2 ? 0 : phase + 1) {
        __mmask16 within = (__mmask16)_bzhi_u32(0xFFFF, (unsigned)HR_MIN(count - x, 16));
        __m512 values = apply(_mm_maskz_loadu_epi8(within, in + x), affine, phase);
        if (dtype == HR_FLOAT32)
            _mm512_mask_storeu_ps((float *)out + x, within, values);
        else
            _mm256_mask_storeu_epi16((uint16_t *)out + x, within, hr_to_halves(values, dtype));
    }
}

HR_TARGET_AVX512 static void blend(uint8_t *restrict bytes, const uint8_t *restrict base,
                                   size_t count, float factor)
{
    hr_blend(bytes, base, count, factor);
}

void hr_image_kernels_add_avx512(hr_image_kernels *kernels)
{
    kernels->to_float = to_float;
    kernels->blend = blend;
}

void hr_image_kernels_add_vbmi(hr_image_kernels *kernels)
{
    kernels->prepare_across = prepare_across;
    kernels->prepare_down = prepare_down;
    kernels->down = down;
    kernels->split = split;
    kernels->merge = merge;
    hr_image_kernels_add_sweep(kernels);
}

#endif
