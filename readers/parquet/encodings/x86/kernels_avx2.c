#include "readers/parquet/encodings/kernels.h"

#if HR_X86
#include <immintrin.h>

/* Such a value lies within four bytes, at whatever bit it starts. */
#define WIDEST 25
#define PREFETCH_BYTES 1024

/* Each half of the register loads the bytes of four values. A shuffle gives each lane the four
 * bytes that its value lies in, and a shift and a mask cut it out. */
HR_TARGET_AVX2 static uint32_t unpack(const uint8_t *from, int width, size_t groups, uint32_t *to)
{
    if (width > WIDEST) return hr_page_kernels_c.unpack(from, width, groups, to);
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

/* Plain loads beat the gather instructions on Zen, and by far on Intel's processors since their
 * microcode guards against Downfall. Loads are what limits them, so indices come two at a time. */

HR_TARGET_AVX2 HR_INLINE __m128i load_two(const uint8_t *table, const uint32_t *indices,
                                          size_t size)
{
    uint64_t pair = hr_load_le64(indices);
    const uint8_t *first = table + (uint32_t)pair * size, *second = table + (pair >> 32) * size;
    if (size == 4)
        return _mm_insert_epi32(_mm_cvtsi32_si128((int)hr_load_le32(first)),
                                (int)hr_load_le32(second), 1);
    __m128 low = _mm_castsi128_ps(_mm_loadl_epi64((const __m128i *)first));
    return _mm_castps_si128(_mm_loadh_pi(low, (const __m64 *)second));
}

HR_TARGET_AVX2 HR_INLINE void look_up_eight(const uint8_t *table, const uint32_t *indices,
                                            size_t size, uint8_t *to)
{
    __m128i a = load_two(table, indices, size), b = load_two(table, indices + 2, size);
    __m128i c = load_two(table, indices + 4, size), d = load_two(table, indices + 6, size);
    if (size == 4) {
        _mm_storeu_si128((__m128i *)to, _mm_unpacklo_epi64(a, b));
        _mm_storeu_si128((__m128i *)to + 1, _mm_unpacklo_epi64(c, d));
    } else {
        _mm256_storeu_si256((__m256i *)to, _mm256_set_m128i(b, a));
        _mm256_storeu_si256((__m256i *)to + 1, _mm256_set_m128i(d, c));
    }
}

HR_TARGET_AVX2 HR_INLINE bool count_up(const uint32_t *indices)
{
    __m256i counting = _mm256_add_epi32(_mm256_set1_epi32((int)indices[0]),
                                        _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    __m256i differing = _mm256_xor_si256(counting, _mm256_loadu_si256((const __m256i *)indices));
    return _mm256_testz_si256(differing, differing);
}

/* Writers list a dictionary's values as they first meet them. So where few values recur, as with
 * measurements or ids, the indices mostly count up, and eight items are one copy. */
HR_TARGET_AVX2 HR_INLINE void look_up(const uint8_t *table, const uint32_t *indices, size_t count,
                                      size_t size, uint8_t *to)
{
    const uint32_t *end = indices + count / 8 * 8;
    bool seems_distinct = count >= 16 && (count_up(indices) || count_up(end - 8));
    for (; seems_distinct && indices < end; indices += 8, to += 8 * size) {
        const uint8_t *first = table + indices[0] * size;
        __builtin_prefetch((const void *)((uintptr_t)first + PREFETCH_BYTES));
        if (!count_up(indices)) {
            look_up_eight(table, indices, size, to);
            continue;
        }
        for (size_t i = 0; i < size / 4; i++)
            _mm256_storeu_si256((__m256i *)to + i, _mm256_loadu_si256((const __m256i *)first + i));
    }
    for (; indices < end; indices += 8, to += 8 * size) look_up_eight(table, indices, size, to);
    hr_look_up_each(table, indices, count % 8, size, to);
}

HR_TARGET_AVX2 static void look_up_4(const uint8_t *table, const uint32_t *indices, size_t count,
                                     uint8_t *to)
{
    look_up(table, indices, count, 4, to);
}

HR_TARGET_AVX2 static void look_up_8(const uint8_t *table, const uint32_t *indices, size_t count,
                                     uint8_t *to)
{
    look_up(table, indices, count, 8, to);
}

const hr_page_kernels hr_page_kernels_avx2 = {
    unpack, {hr_look_up_1_c, hr_look_up_2_c, look_up_4, look_up_8}};
#endif
