/* Shorthand for the x86 kernels. */
#pragma once

#include "core/base/cpu.h"
#include "core/tensor/dtype.h"

#if HR_X86
#include <immintrin.h>

/* Byte indices for a shuffle that gives a 32-bit lane four neighbouring pixels: multiplying the
 * first one's index by HR_BYTE_ONES repeats it, and HR_BYTE_RAMP adds 0, 1, 2 and 3. */
#define HR_BYTE_ONES 0x01010101
#define HR_BYTE_RAMP 0x03020100

HR_TARGET_AVX2 HR_INLINE __m128i hr_load128(const void *at)
{
    return _mm_loadu_si128((const __m128i *)at);
}

HR_TARGET_AVX2 HR_INLINE __m256i hr_load256(const void *at)
{
    return _mm256_loadu_si256((const __m256i *)at);
}

HR_TARGET_AVX2 HR_INLINE void hr_store128(void *at, __m128i value)
{
    _mm_storeu_si128((__m128i *)at, value);
}

HR_TARGET_AVX2 HR_INLINE void hr_store256(void *at, __m256i value)
{
    _mm256_storeu_si256((__m256i *)at, value);
}

/* The values are never NaN. A bfloat16 is the upper half of a float32. Adding 0x7FFF carries into
 * it from above the tie, and adding its own last bit too makes a tie round to even. */
HR_TARGET_AVX512 HR_INLINE __m256i hr_to_halves(__m512 values, hr_dtype dtype)
{
    if (dtype == HR_FLOAT16) return _mm512_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT);
    __m512i bits = _mm512_castps_si512(values);
    __m512i odd = _mm512_and_si512(_mm512_srli_epi32(bits, 16), _mm512_set1_epi32(1));
    bits = _mm512_add_epi32(bits, _mm512_add_epi32(odd, _mm512_set1_epi32(0x7FFF)));
    return _mm512_cvtepi32_epi16(_mm512_srli_epi32(bits, 16));
}
#endif
