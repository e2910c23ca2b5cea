/* Each half of a vector computes one sample, with a 32-bit lane for each channel. A row of taps is
 * one plain load, which is faster than gathering. */
#include "parsers/image/render/slant.h"
#include "parsers/image/render/x86/simd.h"

#if HR_X86
#define TARGET HR_TARGET_AVX2

/* The weights of taps 0 and 1, and of taps 2 and 3, in every lane. */
typedef struct tap_pairs {
    __m256i first, last;
} tap_pairs;

TARGET HR_INLINE __m256i load_pair(const int16_t *a, const int16_t *b)
{
    return _mm256_blend_epi32(_mm256_broadcastd_epi32(_mm_loadu_si32(a)),
                              _mm256_broadcastd_epi32(_mm_loadu_si32(b)), 0xF0);
}

TARGET HR_INLINE tap_pairs load_weights(int64_t a, int64_t b, int taps)
{
    const hr_slant_weights *weights = taps == 2 ? &hr_bilinear_weights : &hr_bicubic_weights;
    const int16_t *of_a = (*weights)[hr_slant_phase(a)], *of_b = (*weights)[hr_slant_phase(b)];
    return (tap_pairs){load_pair(of_a, of_b), load_pair(of_a + 2, of_b + 2)};
}

TARGET HR_INLINE __m256i weigh_across(const uint8_t *a, const uint8_t *b, tap_pairs weights,
                                      int taps)
{
    /* An index of -1 gives 0, so a lane gets its channel of two pixels as words. */
    __m128i first = _mm_setr_epi8(0, -1, 3, -1, 1, -1, 4, -1, 2, -1, 5, -1, -1, -1, -1, -1);
    __m128i last = _mm_setr_epi8(6, -1, 9, -1, 7, -1, 10, -1, 8, -1, 11, -1, -1, -1, -1, -1);
    __m256i bytes = _mm256_set_m128i(hr_load128(b), hr_load128(a));
    __m256i words = _mm256_shuffle_epi8(bytes, _mm256_set_m128i(first, first));
    __m256i sums = _mm256_madd_epi16(words, weights.first);
    if (taps == 2) return sums;
    words = _mm256_shuffle_epi8(bytes, _mm256_set_m128i(last, last));
    return _mm256_add_epi32(sums, _mm256_madd_epi16(words, weights.last));
}

/* The shifts leave what is kept of the two rows' sums in the two words of a lane. */
TARGET HR_INLINE __m256i weigh_two_rows(const uint8_t *a, const uint8_t *b, size_t stride,
                                        tap_pairs across, __m256i down, int taps)
{
    __m256i upper = _mm256_srli_epi32(weigh_across(a, b, across, taps), HR_SLANT_DROPPED_BITS);
    __m256i lower = _mm256_slli_epi32(weigh_across(a + stride, b + stride, across, taps),
                                      16 - HR_SLANT_DROPPED_BITS);
    return _mm256_madd_epi16(_mm256_blend_epi16(upper, lower, 0xAA), down);
}

TARGET HR_INLINE __m256i next_two(hr_slant *line, int taps)
{
    hr_slant next = *line;
    next.x += line->x_step;
    next.y += line->y_step;
    const uint8_t *a = hr_slant_first_tap(line, 3), *b = hr_slant_first_tap(&next, 3);
    tap_pairs across = load_weights(line->x, next.x, taps);
    tap_pairs down = load_weights(line->y, next.y, taps);
    size_t stride = line->stride;
    __m256i total = weigh_two_rows(a, b, stride, across, down.first, taps);
    if (taps == 4)
        total = _mm256_add_epi32(
            total, weigh_two_rows(a + 2 * stride, b + 2 * stride, stride, across, down.last, taps));
    line->x = next.x + line->x_step;
    line->y = next.y + line->y_step;
    return _mm256_srai_epi32(total, HR_SLANT_FINAL_BITS);
}

/* Up to the last whole eight. */
TARGET HR_INLINE size_t sample(uint8_t *planes, size_t pitch, hr_slant *line, size_t count,
                               int taps)
{
    const __m128i by_channel = _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    size_t i = 0;
    for (; i + 8 <= count; i += 8) {
        __m256i twos[4];
#pragma GCC unroll 4
        for (int n = 0; n < 4; n++) twos[n] = next_two(line, taps);
        __m256i bytes = _mm256_packus_epi16(_mm256_packs_epi32(twos[0], twos[1]),
                                            _mm256_packs_epi32(twos[2], twos[3]));
        bytes = _mm256_shuffle_epi8(bytes, _mm256_set_m128i(by_channel, by_channel));
        __m128i even = _mm256_castsi256_si128(bytes), odd = _mm256_extracti128_si256(bytes, 1);
        __m128i red_green = _mm_unpacklo_epi8(even, odd);
        _mm_storeu_si64(planes + i, red_green);
        _mm_storeu_si64(planes + pitch + i, _mm_unpackhi_epi64(red_green, red_green));
        _mm_storeu_si64(planes + 2 * pitch + i, _mm_unpackhi_epi8(even, odd));
    }
    return i;
}

TARGET void hr_slant_rgb_avx2(uint8_t *planes, size_t pitch, const hr_slant *line, size_t count)
{
    hr_slant rest = *line;
    size_t done = 0;
    if (line->interpolation == HR_BILINEAR) done = sample(planes, pitch, &rest, count, 2);
    if (line->interpolation == HR_BICUBIC) done = sample(planes, pitch, &rest, count, 4);
    /* A copy, so that `rest` may stay in registers. */
    hr_slant tail = rest;
    hr_slant_rgb(planes + done, pitch, &tail, count - done);
}

#endif
