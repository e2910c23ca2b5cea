/* Shorthand for the x86 kernels. */
#pragma once

#include "core/cpu.h"

#if HR_X86
#include <immintrin.h>

#define HR_INLINE static inline __attribute__((always_inline))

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

/* Two 16-bit factors in every 32-bit lane, for multiply-and-add. */
HR_TARGET_AVX2 HR_INLINE __m256i hr_pair256(int first, int second)
{
    return _mm256_set1_epi32((int)((uint32_t)second << 16 | (uint16_t)first));
}
#endif
