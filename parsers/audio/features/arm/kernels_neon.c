#include "core/base/arm/neon.h"
#include "parsers/audio/features/kernels.h"

#if HR_ARM
#define LANES 4
#define TARGET
#include "parsers/audio/features/lanes.h"

LANE_INLINE void transpose(floats to[4], const floats from[4])
{
    float32x4x2_t even = vzipq_f32(from[0], from[2]), odd = vzipq_f32(from[1], from[3]);
    for (size_t i = 0; i < 2; i++) {
        to[2 * i] = vzip1q_f32(even.val[i], odd.val[i]);
        to[2 * i + 1] = vzip2q_f32(even.val[i], odd.val[i]);
    }
}

LANE_INLINE void load_columns(floats columns[4], const float *rows, size_t pitch)
{
    floats loaded[4];
    for (size_t i = 0; i < 4; i++) loaded[i] = vld1q_f32(rows + i * pitch);
    transpose(columns, loaded);
}

LANE_INLINE void store_columns(float *rows, size_t pitch, const floats columns[4])
{
    floats stored[4];
    transpose(stored, columns);
    for (size_t i = 0; i < 4; i++) vst1q_f32(rows + i * pitch, stored[i]);
}

LANE_INLINE ints greater(ints a, ints b)
{
    return (ints)vmaxq_s32((int32x4_t)a, (int32x4_t)b);
}

const hr_frame_kernels hr_frame_kernels_neon = {LANES, transform, store_frames, store_bins};
#endif
