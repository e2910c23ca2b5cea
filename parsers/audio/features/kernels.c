/* Plain C has one lane. */
#define LANES 1
#define TARGET
#include "parsers/audio/features/lanes.h"

LANE_INLINE void load_columns(floats columns[4], const float *rows, size_t pitch)
{
    (void)pitch;
    for (size_t i = 0; i < 4; i++) columns[i] = (floats){rows[i]};
}

LANE_INLINE void store_columns(float *rows, size_t pitch, const floats columns[4])
{
    (void)pitch;
    for (size_t i = 0; i < 4; i++) rows[i] = columns[i][0];
}

LANE_INLINE ints greater(ints a, ints b)
{
    return (ints){HR_MAX(a[0], b[0])};
}

const hr_frame_kernels *hr_frame_kernels_select(hr_cpu_flags cpu)
{
    static const hr_frame_kernels plain = {LANES, transform, store_frames, store_bins};
#if HR_X86
    if (cpu & HR_CPU_AVX512) return &hr_frame_kernels_avx512;
    if (cpu & HR_CPU_AVX2) return &hr_frame_kernels_avx2;
#elif HR_ARM
    if (cpu & HR_CPU_NEON) return &hr_frame_kernels_neon;
#endif
    (void)cpu;
    return &plain;
}
