#include "readers/parquet/encodings/unpack.h"

#if HR_X86
#include <immintrin.h>

/* Such a value lies within four bytes, at whatever bit it starts. */
#define WIDEST 25

/* Each half of the register loads the bytes of four values. A shuffle gives each lane the four
 * bytes that its value lies in, and a shift and a mask cut it out. */
HR_TARGET_AVX2 uint32_t hr_unpack_avx2(const uint8_t *from, int width, size_t groups, uint32_t *to)
{
    if (width > WIDEST) return hr_unpack_c(from, width, groups, to);
    __m256i bits =
        _mm256_madd_epi16(_mm256_setr_epi32(0, 1, 2, 3, 0, 1, 2, 3), _mm256_set1_epi32(width));
    /* With an odd width, the fifth value starts in the middle of a byte. */
    bits = _mm256_add_epi32(bits, _mm256_and_si256(_mm256_setr_epi32(0, 0, 0, 0, 4, 4, 4, 4),
                                                   _mm256_set1_epi32(width * 4)));
    __m256i first_bytes =
        _mm256_mullo_epi32(_mm256_srli_epi32(bits, 3), _mm256_set1_epi32(0x01010101));
    __m256i shuffle = _mm256_add_epi32(first_bytes, _mm256_set1_epi32(0x03020100));
    __m256i shifts = _mm256_and_si256(bits, _mm256_set1_epi32(7));
    __m256i mask = _mm256_set1_epi32((1 << width) - 1), greatest = _mm256_setzero_si256();
    size_t half = (size_t)width / 2;
    for (; groups; groups--, from += width, to += 8) {
        __m256i bytes = _mm256_loadu2_m128i((const __m128i *)(from + half), (const __m128i *)from);
        __m256i values = _mm256_srlv_epi32(_mm256_shuffle_epi8(bytes, shuffle), shifts);
        values = _mm256_and_si256(values, mask);
        greatest = _mm256_max_epu32(greatest, values);
        _mm256_storeu_si256((__m256i *)to, values);
    }
    __m128i four =
        _mm_max_epu32(_mm256_castsi256_si128(greatest), _mm256_extracti128_si256(greatest, 1));
    __m128i two = _mm_max_epu32(four, _mm_srli_si128(four, 8));
    return (uint32_t)_mm_cvtsi128_si32(_mm_max_epu32(two, _mm_srli_si128(two, 4)));
}
#endif
