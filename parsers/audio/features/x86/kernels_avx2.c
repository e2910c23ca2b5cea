#include "parsers/audio/features/kernels.h"

#if HR_X86
#define LANES 8
#define TARGET HR_TARGET_AVX2
#include "parsers/audio/features/lanes.h"

#include <immintrin.h>

/* Transposes the four by four floats in each half. */
LANE_INLINE void transpose(floats to[4], const floats from[4])
{
    __m256 low_01 = _mm256_unpacklo_ps(from[0], from[1]);
    __m256 high_01 = _mm256_unpackhi_ps(from[0], from[1]);
    __m256 low_23 = _mm256_unpacklo_ps(from[2], from[3]);
    __m256 high_23 = _mm256_unpackhi_ps(from[2], from[3]);
    to[0] = _mm256_shuffle_ps(low_01, low_23, 0x44);
    to[1] = _mm256_shuffle_ps(low_01, low_23, 0xEE);
    to[2] = _mm256_shuffle_ps(high_01, high_23, 0x44);
    to[3] = _mm256_shuffle_ps(high_01, high_23, 0xEE);
}

LANE_INLINE void load_columns(floats columns[4], const float *rows, size_t pitch)
{
    floats halves[4];
    for (size_t i = 0; i < 4; i++)
        halves[i] = _mm256_loadu2_m128(rows + (i + 4) * pitch, rows + i * pitch);
    transpose(columns, halves);
}

LANE_INLINE void store_columns(float *rows, size_t pitch, const floats columns[4])
{
    floats halves[4];
    transpose(halves, columns);
    for (size_t i = 0; i < 4; i++)
        _mm256_storeu2_m128(rows + (i + 4) * pitch, rows + i * pitch, halves[i]);
}

LANE_INLINE ints greater(ints a, ints b)
{
    return (ints)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

const hr_frame_kernels hr_frame_kernels_avx2 = {LANES, transform, store_frames, store_bins};
#endif
