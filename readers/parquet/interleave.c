#include "readers/parquet/interleave.h"

#include "core/base/error.h"

#include <string.h>

/* Inlined for each usual size, so that a value is one load and one store. */
static inline void copy_rows(uint8_t *to, size_t stride, const uint8_t *const *columns,
                             size_t count, size_t size, size_t first, size_t end)
{
    for (size_t c = 0; c < count; c++) {
        const uint8_t *from = columns[c];
        for (size_t row = first; row < end; row++)
            memcpy(to + row * stride + c * size, from + row * size, size);
    }
}

static void interleave_c(uint8_t *to, size_t stride, const uint8_t *const *columns, size_t count,
                         size_t size, size_t rows)
{
    switch (size) {
    case 0: return;
    case 1: copy_rows(to, stride, columns, count, 1, 0, rows); return;
    case 2: copy_rows(to, stride, columns, count, 2, 0, rows); return;
    case 4: copy_rows(to, stride, columns, count, 4, 0, rows); return;
    case 8: copy_rows(to, stride, columns, count, 8, 0, rows); return;
    default: copy_rows(to, stride, columns, count, size, 0, rows);
    }
}

#if HR_X86
#include <immintrin.h>

HR_TARGET_AVX2 static inline __m256i load(const uint8_t *from)
{
    return _mm256_loadu_si256((const __m256i *)from);
}

/* The low half goes to one row, and the high half to another. */
HR_TARGET_AVX2 static inline void store_halves(uint8_t *low, uint8_t *high, __m256i values)
{
    _mm_storeu_si128((__m128i *)low, _mm256_castsi256_si128(values));
    _mm_storeu_si128((__m128i *)high, _mm256_extracti128_si256(values, 1));
}

/* Eight rows of four columns. */
HR_TARGET_AVX2 static inline void turn_32(uint8_t *to, size_t stride, const uint8_t *const *columns,
                                          size_t at)
{
    __m256i a = load(columns[0] + at), b = load(columns[1] + at);
    __m256i c = load(columns[2] + at), d = load(columns[3] + at);
    __m256i ab_low = _mm256_unpacklo_epi32(a, b), ab_high = _mm256_unpackhi_epi32(a, b);
    __m256i cd_low = _mm256_unpacklo_epi32(c, d), cd_high = _mm256_unpackhi_epi32(c, d);
    store_halves(to, to + 4 * stride, _mm256_unpacklo_epi64(ab_low, cd_low));
    store_halves(to + stride, to + 5 * stride, _mm256_unpackhi_epi64(ab_low, cd_low));
    store_halves(to + 2 * stride, to + 6 * stride, _mm256_unpacklo_epi64(ab_high, cd_high));
    store_halves(to + 3 * stride, to + 7 * stride, _mm256_unpackhi_epi64(ab_high, cd_high));
}

HR_TARGET_AVX2 static inline void store(uint8_t *to, __m256i values)
{
    _mm256_storeu_si256((__m256i *)to, values);
}

/* Four rows of a column, beside those of the column four further on. */
HR_TARGET_AVX2 static inline __m256i load_apart(const uint8_t *const *columns, size_t at)
{
    return _mm256_loadu2_m128i((const __m128i *)(columns[4] + at),
                               (const __m128i *)(columns[0] + at));
}

/* Four rows of eight columns. */
HR_TARGET_AVX2 static inline void turn_32_wide(uint8_t *to, size_t stride,
                                               const uint8_t *const *columns, size_t at)
{
    __m256i a = load_apart(columns, at), b = load_apart(columns + 1, at);
    __m256i c = load_apart(columns + 2, at), d = load_apart(columns + 3, at);
    __m256i ab_low = _mm256_unpacklo_epi32(a, b), ab_high = _mm256_unpackhi_epi32(a, b);
    __m256i cd_low = _mm256_unpacklo_epi32(c, d), cd_high = _mm256_unpackhi_epi32(c, d);
    store(to, _mm256_unpacklo_epi64(ab_low, cd_low));
    store(to + stride, _mm256_unpackhi_epi64(ab_low, cd_low));
    store(to + 2 * stride, _mm256_unpacklo_epi64(ab_high, cd_high));
    store(to + 3 * stride, _mm256_unpackhi_epi64(ab_high, cd_high));
}

/* Four rows of four columns. */
HR_TARGET_AVX2 static inline void turn_64(uint8_t *to, size_t stride, const uint8_t *const *columns,
                                          size_t at)
{
    __m256i a = load(columns[0] + at), b = load(columns[1] + at);
    __m256i c = load(columns[2] + at), d = load(columns[3] + at);
    __m256i ab_even = _mm256_unpacklo_epi64(a, b), ab_odd = _mm256_unpackhi_epi64(a, b);
    __m256i cd_even = _mm256_unpacklo_epi64(c, d), cd_odd = _mm256_unpackhi_epi64(c, d);
    store(to, _mm256_permute2x128_si256(ab_even, cd_even, 0x20));
    store(to + stride, _mm256_permute2x128_si256(ab_odd, cd_odd, 0x20));
    store(to + 2 * stride, _mm256_permute2x128_si256(ab_even, cd_even, 0x31));
    store(to + 3 * stride, _mm256_permute2x128_si256(ab_odd, cd_odd, 0x31));
}

/* The last four columns may overlap those before them. */
HR_TARGET_AVX2 static void interleave_avx2(uint8_t *to, size_t stride,
                                           const uint8_t *const *columns, size_t count, size_t size,
                                           size_t rows)
{
    size_t row = 0;
    if (count >= 8 && size == 4) {
        /* Sixteen rows are a cache line of each column. */
        for (; row + 16 <= rows; row += 16)
            for (size_t c = 0; c < count; c += 8) {
                size_t first = HR_MIN(c, count - 8);
                const uint8_t *eight[8];
                memcpy(eight, columns + first, sizeof eight);
                for (size_t at = row; at < row + 16; at += 4)
                    turn_32_wide(to + at * stride + first * 4, stride, eight, at * 4);
            }
    }
    if (count >= 4 && size == 4) {
        for (; row + 8 <= rows; row += 8)
            for (size_t c = 0; c < count; c += 4) {
                size_t first = HR_MIN(c, count - 4);
                turn_32(to + row * stride + first * 4, stride, columns + first, row * 4);
            }
        copy_rows(to, stride, columns, count, 4, row, rows);
    } else if (count >= 4 && size == 8) {
        for (; row + 4 <= rows; row += 4)
            for (size_t c = 0; c < count; c += 4) {
                size_t first = HR_MIN(c, count - 4);
                turn_64(to + row * stride + first * 8, stride, columns + first, row * 8);
            }
        copy_rows(to, stride, columns, count, 8, row, rows);
    } else {
        interleave_c(to, stride, columns, count, size, rows);
    }
}

/* An ordinary store would first read the line that it is about to overwrite. */
HR_TARGET_AVX2 static void stow_avx2(uint8_t *to, const uint8_t *from, size_t size)
{
    for (size_t at = 0; at < size; at += 32)
        _mm256_stream_si256((__m256i *)(to + at), load(from + at));
}
#endif

static void stow_c(uint8_t *to, const uint8_t *from, size_t size)
{
    memcpy(to, from, size);
}

hr_stow_kernel *hr_stow_select(hr_cpu_flags cpu)
{
#if HR_X86
    if (cpu & HR_CPU_AVX2) return stow_avx2;
#endif
    (void)cpu;
    return stow_c;
}

void hr_stow_finish(void)
{
#if HR_X86
    _mm_sfence();
#endif
}

hr_interleave_kernel *hr_interleave_select(hr_cpu_flags cpu)
{
#if HR_X86
    if (cpu & HR_CPU_AVX2) return interleave_avx2;
#endif
    (void)cpu;
    return interleave_c;
}
