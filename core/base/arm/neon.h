/* Shorthand for the NEON kernels. */
#pragma once

#include "core/base/cpu.h"

#if HR_ARM
#include <arm_neon.h>

/* A bit for each of 64 bytes that are all ones or all zeros. NEON has no instruction for that, so
 * each byte keeps the bit of its place among eight, and three rounds of sums join the eight. */
HR_INLINE uint64_t hr_neon_bits(const uint8x16_t masks[4])
{
    const uint8x16_t places = (uint8x16_t)vdupq_n_u64(0x8040201008040201);
    uint8x16_t fours = vpaddq_u8(vpaddq_u8(masks[0] & places, masks[1] & places),
                                 vpaddq_u8(masks[2] & places, masks[3] & places));
    return vgetq_lane_u64((uint64x2_t)vpaddq_u8(fours, fours), 0);
}

/* The bits of those among 64 bytes that belong to the input, of which `left` bytes remain. */
HR_INLINE uint64_t hr_bits_inside(size_t left)
{
    return left < 64 ? ((uint64_t)1 << left) - 1 : UINT64_MAX;
}

/* The index of the lowest set bit, and 63 if there is none. */
HR_INLINE uint32_t hr_lowest_bit(uint64_t bits)
{
    return (uint32_t)__builtin_ctzll(bits | (uint64_t)1 << 63);
}

/* For hr_neon_pick(). An index beyond the table gives 0, so each byte comes out in 32 bits. */
HR_INLINE uint8x16_t hr_neon_indices(uint32x4_t places)
{
    return (uint8x16_t)(places | 0xFFFFFF00);
}

HR_INLINE int32x4_t hr_neon_pick(uint8x16_t bytes, uint8x16_t indices)
{
    return (int32x4_t)vqtbl1q_u8(bytes, indices);
}

/* Bytes `4 * quarter` to `4 * quarter + 3`, in one instruction where widening takes two. */
HR_INLINE int32x4_t hr_neon_quarter(uint8x16_t bytes, uint32_t quarter)
{
    return hr_neon_pick(bytes, hr_neon_indices((uint32x4_t){0, 1, 2, 3} + 4 * quarter));
}
#endif
