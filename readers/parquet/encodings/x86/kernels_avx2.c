#include "readers/parquet/encodings/kernels.h"

#if HR_X86
#include <immintrin.h>

/* Such a value lies within four bytes, at whatever bit it starts. */
#define WIDEST 25
/* A table's columns take turns, each for a few hundred values. The processor's own prefetching is
 * slow to pick each of them up again. */
#define PREFETCH_BYTES 1024

HR_INLINE void prefetch_ahead(const uint8_t *at)
{
    __builtin_prefetch((const void *)((uintptr_t)at + PREFETCH_BYTES));
}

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
        prefetch_ahead(from);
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

/* Eight bytes from the start of each of two items. */
HR_TARGET_AVX2 HR_INLINE __m128 load_two(const uint8_t *items, size_t stored_size,
                                         const uint32_t *indices)
{
    uint64_t pair = hr_load_le64(indices);
    const uint8_t *first = items + (uint32_t)pair * stored_size;
    const uint8_t *second = items + (pair >> 32) * stored_size;
    __m128 low = _mm_castsi128_ps(_mm_loadl_epi64((const __m128i *)first));
    return _mm_loadh_pi(low, (const __m64 *)second);
}

/* Four bytes of each of two items, in the even and the odd lanes. Unlike inserting, neither
 * spreading a load nor blending needs the shuffling unit. */
HR_TARGET_AVX2 HR_INLINE __m256i spread_two(const uint8_t *items, size_t stored_size,
                                            const uint32_t *indices)
{
    uint64_t pair = hr_load_le64(indices);
    __m256i first = _mm256_set1_epi32((int)hr_load_le32(items + (uint32_t)pair * stored_size));
    __m256i second = _mm256_set1_epi32((int)hr_load_le32(items + (pair >> 32) * stored_size));
    return _mm256_blend_epi32(first, second, 0xAA);
}

HR_TARGET_AVX2 HR_INLINE void look_up_eight(const uint8_t *items, size_t stored_size, size_t size,
                                            const uint32_t *indices, uint8_t *to)
{
    if (size == 4) {
        __m256i low = _mm256_blend_epi32(spread_two(items, stored_size, indices),
                                         spread_two(items, stored_size, indices + 2), 0xCC);
        __m256i high = _mm256_blend_epi32(spread_two(items, stored_size, indices + 4),
                                          spread_two(items, stored_size, indices + 6), 0xCC);
        __m256i values = _mm256_blend_epi32(low, high, 0xF0);
        if (stored_size == 2) values = _mm256_and_si256(values, _mm256_set1_epi32(UINT16_MAX));
        _mm256_storeu_si256((__m256i *)to, values);
        return;
    }
    __m128 a = load_two(items, stored_size, indices), b = load_two(items, stored_size, indices + 2);
    __m128 c = load_two(items, stored_size, indices + 4),
           d = load_two(items, stored_size, indices + 6);
    __m256i mask = _mm256_set1_epi64x((long long)(UINT64_MAX >> (64 - 8 * stored_size)));
    _mm256_storeu_si256((__m256i *)to,
                        _mm256_and_si256(_mm256_castps_si256(_mm256_set_m128(b, a)), mask));
    _mm256_storeu_si256((__m256i *)to + 1,
                        _mm256_and_si256(_mm256_castps_si256(_mm256_set_m128(d, c)), mask));
}

HR_TARGET_AVX2 HR_INLINE void copy_eight(const uint8_t *from, size_t stored_size, size_t size,
                                         uint8_t *to)
{
    for (size_t i = 0; i < size / 4; i++) {
        __m256i items;
        if (stored_size == size)
            items = _mm256_loadu_si256((const __m256i *)from + i);
        else if (size == 4)
            items = _mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)from));
        else if (stored_size == 4)
            items = _mm256_cvtepu32_epi64(_mm_loadu_si128((const __m128i *)from + i));
        else
            items = _mm256_cvtepu16_epi64(_mm_loadl_epi64((const __m128i *)(from + 8 * i)));
        _mm256_storeu_si256((__m256i *)to + i, items);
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
HR_TARGET_AVX2 HR_INLINE void look_up_sized(const uint8_t *items, size_t stored_size, size_t size,
                                            const uint32_t *indices, size_t count, uint8_t *to)
{
    const uint32_t *end = indices + count / 8 * 8;
    bool seems_distinct = count >= 16 && (count_up(indices) || count_up(end - 8));
    for (; seems_distinct && indices < end; indices += 8, to += 8 * size) {
        const uint8_t *first = items + indices[0] * stored_size;
        prefetch_ahead(first);
        if (count_up(indices))
            copy_eight(first, stored_size, size, to);
        else
            look_up_eight(items, stored_size, size, indices, to);
    }
    for (; indices < end; indices += 8, to += 8 * size)
        look_up_eight(items, stored_size, size, indices, to);
    hr_look_up_each(items, stored_size, size, indices, count % 8, to);
}

HR_TARGET_AVX2 static void look_up(const hr_item_table *table, const uint32_t *indices,
                                   size_t count, uint8_t *to)
{
    if (table->size < 4)
        hr_page_kernels_c.look_up(table, indices, count, to);
    else if (table->size == 4 && table->stored_size == 2)
        look_up_sized(table->items, 2, 4, indices, count, to);
    else if (table->size == 4)
        look_up_sized(table->items, 4, 4, indices, count, to);
    else if (table->stored_size == 2)
        look_up_sized(table->items, 2, 8, indices, count, to);
    else if (table->stored_size == 4)
        look_up_sized(table->items, 4, 8, indices, count, to);
    else
        look_up_sized(table->items, 8, 8, indices, count, to);
}

HR_TARGET_AVX2 static bool narrow(const uint8_t *from, size_t count, uint8_t *to)
{
    __m256i bits = _mm256_setzero_si256();
    for (; count >= 8; count -= 8, from += 64, to += 32) {
        __m256i a = _mm256_loadu_si256((const __m256i *)from);
        __m256i b = _mm256_loadu_si256((const __m256i *)from + 1);
        __m256 lows = _mm256_shuffle_ps(_mm256_castsi256_ps(a), _mm256_castsi256_ps(b), 0x88);
        _mm256_storeu_si256((__m256i *)to,
                            _mm256_permute4x64_epi64(_mm256_castps_si256(lows), 0xD8));
        bits = _mm256_or_si256(bits, _mm256_or_si256(a, b));
    }
    bool fit = _mm256_testz_si256(bits, _mm256_set1_epi64x(~(long long)UINT32_MAX));
    return hr_page_kernels_c.narrow(from, count, to) && fit;
}

const hr_page_kernels hr_page_kernels_avx2 = {unpack, look_up, narrow};
#endif
