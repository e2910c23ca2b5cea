/* The arithmetic of hsv.c, in which all but the division fits 16 bits. */
#include "parsers/image/augment/hsv.h"
#include "parsers/image/render/x86/simd.h"

#if HR_X86
#define TARGET HR_TARGET_AVX2
#define GROUP 32

typedef struct gain_vectors {
    __m256i hue, saturation, value;
} gain_vectors;

typedef struct rgb_vectors {
    __m256i channels[3];
} rgb_vectors;

TARGET HR_INLINE __m256i gained(__m256i amount, __m256i gain, int bits)
{
    return _mm256_mulhi_epu16(_mm256_slli_epi16(amount, 16 - HR_GAIN_BITS + bits), gain);
}

TARGET HR_INLINE __m256i quotient(__m256i above, __m256i below)
{
    return _mm256_cvttps_epi32(_mm256_div_ps(_mm256_cvtepi32_ps(above), _mm256_cvtepi32_ps(below)));
}

/* Even and odd words are divided apart. A multiply-add both picks and scales them. */
TARGET HR_INLINE __m256i divide(__m256i above, __m256i below)
{
    __m256i even = quotient(_mm256_madd_epi16(above, _mm256_set1_epi32(1 << HR_CHROMA_RATIO_BITS)),
                            _mm256_and_si256(below, _mm256_set1_epi32(0xFFFF)));
    __m256i odd =
        quotient(_mm256_madd_epi16(above, _mm256_set1_epi32(1 << (16 + HR_CHROMA_RATIO_BITS))),
                 _mm256_srli_epi32(below, 16));
    return _mm256_or_si256(even, _mm256_slli_epi32(odd, 16));
}

TARGET HR_INLINE __m256i distance(__m256i a, __m256i b)
{
    return _mm256_abs_epi16(_mm256_sub_epi16(a, b));
}

/* How deep each channel lies at the old chroma, before it is limited to that. */
TARGET HR_INLINE rgb_vectors depths_of(__m256i from_red, __m256i is_backwards, __m256i chroma,
                                       __m256i sixth, __m256i gain)
{
    __m256i other_way =
        _mm256_sub_epi16(_mm256_mullo_epi16(chroma, _mm256_set1_epi16(6)), from_red);
    /* The other way is never the shorter one. */
    __m256i hue = _mm256_max_epi16(from_red, _mm256_and_si256(other_way, is_backwards));
    __m256i third = _mm256_add_epi16(sixth, sixth), half = _mm256_add_epi16(third, sixth);
    hue = gained(hue, gain, HR_HUE_BITS);
    /* Below a whole turn, the difference wraps around to a greater number. */
    hue = _mm256_min_epu16(hue, _mm256_sub_epi16(hue, _mm256_add_epi16(half, half)));
    __m256i from_green = _mm256_sub_epi16(hue, third);
    return (rgb_vectors){{_mm256_subs_epu16(third, distance(hue, half)),
                          _mm256_subs_epu16(_mm256_abs_epi16(from_green), sixth),
                          _mm256_subs_epu16(distance(from_green, third), sixth)}};
}

TARGET HR_INLINE __m256i widen(__m256i bytes, __m256i upper, int half)
{
    return half ? _mm256_unpackhi_epi8(bytes, upper) : _mm256_unpacklo_epi8(bytes, upper);
}

TARGET HR_INLINE __m256i value_of(__m256i top, __m256i gain)
{
    __m256i value = _mm256_avg_epu16(gained(top, gain, 1), _mm256_setzero_si256());
    return _mm256_min_epi16(value, _mm256_set1_epi16(255));
}

TARGET HR_INLINE rgb_vectors scale_greys(__m256i levels, __m256i gain)
{
    const __m256i zero = _mm256_setzero_si256();
    __m256i values = _mm256_packus_epi16(value_of(widen(levels, zero, 0), gain),
                                         value_of(widen(levels, zero, 1), gain));
    return (rgb_vectors){{values, values, values}};
}

/* A pack undoes the order that the unpacks make. */
TARGET HR_INLINE rgb_vectors scale_group(const uint8_t *planes, size_t pitch, gain_vectors gains)
{
    const __m256i zero = _mm256_setzero_si256(), ones = _mm256_set1_epi8(1);
    __m256i red = hr_load256(planes), green = hr_load256(planes + pitch);
    __m256i blue = hr_load256(planes + 2 * pitch);
    __m256i upper = _mm256_max_epu8(green, blue), lower = _mm256_min_epu8(green, blue);
    __m256i tops = _mm256_max_epu8(red, upper), bottoms = _mm256_min_epu8(red, lower);
    __m256i chromas = _mm256_sub_epi8(tops, bottoms);
    /* Padding is grey, and is often a quarter of an image. */
    if (_mm256_testz_si256(chromas, chromas)) return scale_greys(tops, gains.value);
    /* The way from red, in three parts that each fit a byte. */
    __m256i first = _mm256_sub_epi8(tops, red), second = _mm256_sub_epi8(upper, bottoms);
    __m256i last = _mm256_sub_epi8(lower, bottoms);
    /* Where green and blue are equal, the hue is red's, cyan's or none, and goes forwards. */
    __m256i backwards = _mm256_xor_si256(_mm256_cmpeq_epi8(upper, green), _mm256_set1_epi8(-1));
    __m256i values[2];
    rgb_vectors depths[2];
#pragma GCC unroll 2
    for (int half = 0; half < 2; half++) {
        __m256i top = widen(tops, zero, half), chroma = widen(chromas, zero, half);
        __m256i value = values[half] = value_of(top, gains.value);
        __m256i least =
            _mm256_slli_epi16(_mm256_max_epi16(top, _mm256_set1_epi16(1)), HR_TERM_BITS);
        __m256i ratio =
            divide(gained(value, gains.saturation, HR_TERM_BITS),
                   _mm256_max_epi16(gained(chroma, gains.saturation, HR_TERM_BITS), least));
        __m256i from_red = _mm256_add_epi16(_mm256_maddubs_epi16(widen(first, second, half), ones),
                                            widen(last, zero, half));
        __m256i sixth = _mm256_slli_epi16(chroma, HR_HUE_BITS);
        depths[half] =
            depths_of(from_red, widen(backwards, backwards, half), chroma, sixth, gains.hue);
        for (int c = 0; c < 3; c++)
            depths[half].channels[c] =
                _mm256_mulhrs_epi16(_mm256_min_epi16(depths[half].channels[c], sixth), ratio);
    }
    __m256i value = _mm256_packus_epi16(values[0], values[1]);
    rgb_vectors result;
    for (int c = 0; c < 3; c++)
        result.channels[c] = _mm256_subs_epu8(
            value, _mm256_packus_epi16(depths[0].channels[c], depths[1].channels[c]));
    return result;
}

TARGET HR_INLINE void store_group(uint8_t *planes, size_t pitch, rgb_vectors pixels)
{
    for (int c = 0; c < 3; c++) hr_store256(planes + c * pitch, pixels.channels[c]);
}

TARGET void hr_scale_hsv_avx2(uint8_t *planes, size_t pitch, size_t count, hr_hsv_gains gains)
{
    if (count < GROUP) {
        hr_scale_hsv_c(planes, pitch, count, gains);
        return;
    }
    gain_vectors vectors = {_mm256_set1_epi16((short)gains.hue),
                            _mm256_set1_epi16((short)gains.saturation),
                            _mm256_set1_epi16((short)gains.value)};
    /* The last group may overlap the one before it, so it is read before that is written. */
    rgb_vectors last = scale_group(planes + count - GROUP, pitch, vectors);
    for (size_t x = 0; x + GROUP < count; x += GROUP)
        store_group(planes + x, pitch, scale_group(planes + x, pitch, vectors));
    store_group(planes + count - GROUP, pitch, last);
}

#endif
