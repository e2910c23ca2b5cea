#include "parsers/audio/features/kernels.h"

#if HR_X86
#define LANES 16
#define TARGET HR_TARGET_AVX512
#include "parsers/audio/features/lanes.h"

#include <immintrin.h>

/* Transposes the four by four floats in each quarter. */
LANE_INLINE void transpose(floats to[4], const floats from[4])
{
    __m512 low_01 = _mm512_unpacklo_ps(from[0], from[1]);
    __m512 high_01 = _mm512_unpackhi_ps(from[0], from[1]);
    __m512 low_23 = _mm512_unpacklo_ps(from[2], from[3]);
    __m512 high_23 = _mm512_unpackhi_ps(from[2], from[3]);
    to[0] = _mm512_shuffle_ps(low_01, low_23, 0x44);
    to[1] = _mm512_shuffle_ps(low_01, low_23, 0xEE);
    to[2] = _mm512_shuffle_ps(high_01, high_23, 0x44);
    to[3] = _mm512_shuffle_ps(high_01, high_23, 0xEE);
}

LANE_INLINE void load_columns(floats columns[4], const float *rows, size_t pitch)
{
    floats quarters[4];
    for (size_t i = 0; i < 4; i++) {
        const float *row = rows + i * pitch;
        __m256 low = _mm256_loadu2_m128(row + 4 * pitch, row);
        __m256 high = _mm256_loadu2_m128(row + 12 * pitch, row + 8 * pitch);
        quarters[i] = _mm512_insertf32x8(_mm512_castps256_ps512(low), high, 1);
    }
    transpose(columns, quarters);
}

LANE_INLINE void store_columns(float *rows, size_t pitch, const floats columns[4])
{
    floats quarters[4];
    transpose(quarters, columns);
    for (size_t i = 0; i < 4; i++) {
        float *row = rows + i * pitch;
        _mm256_storeu2_m128(row + 4 * pitch, row, _mm512_castps512_ps256(quarters[i]));
        _mm256_storeu2_m128(row + 12 * pitch, row + 8 * pitch,
                            _mm512_extractf32x8_ps(quarters[i], 1));
    }
}

LANE_INLINE ints greater(ints a, ints b)
{
    return (ints)_mm512_max_epi32((__m512i)a, (__m512i)b);
}

const hr_frame_kernels hr_frame_kernels_avx512 = {LANES, transform, store_frames, store_bins};
#endif
