#include "parsers/tokenizer/patterns/window.h"

#if HR_X86
#include <immintrin.h>

typedef struct halves {
    __m256i low, high;
} halves;

HR_TARGET_AVX2 HR_INLINE uint64_t top_bits(__m256i low, __m256i high)
{
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}

HR_TARGET_AVX2 HR_INLINE uint64_t equal(halves bytes, char byte)
{
    __m256i wanted = _mm256_set1_epi8(byte);
    return top_bits(_mm256_cmpeq_epi8(bytes.low, wanted), _mm256_cmpeq_epi8(bytes.high, wanted));
}

/* Comparisons are signed, so the range is first moved to the top of the signed bytes. */
HR_TARGET_AVX2 HR_INLINE uint64_t within(halves bytes, int first, int last)
{
    __m256i shift = _mm256_set1_epi8((char)(127 - last));
    __m256i below = _mm256_set1_epi8((char)(126 - (last - first)));
    return top_bits(_mm256_cmpgt_epi8(_mm256_add_epi8(bytes.low, shift), below),
                    _mm256_cmpgt_epi8(_mm256_add_epi8(bytes.high, shift), below));
}

HR_TARGET_AVX2 HR_INLINE hr_window read_window(const uint8_t *at)
{
    halves bytes = {_mm256_loadu_si256((const __m256i *)at),
                    _mm256_loadu_si256((const __m256i *)(at + 32))};
    __m256i small = _mm256_set1_epi8(0x20);
    halves lowered = {_mm256_or_si256(bytes.low, small), _mm256_or_si256(bytes.high, small)};
    uint64_t blanks = equal(bytes, ' '), wide = top_bits(bytes.low, bytes.high);
    return (hr_window){
        .letters = within(lowered, 'a', 'z'),
        .capitals = within(bytes, 'A', 'Z'),
        .numbers = within(bytes, '0', '9'),
        .spaces = within(bytes, '\t', '\r') | blanks,
        .blanks = blanks,
        .line_ends = equal(bytes, '\n') | equal(bytes, '\r'),
        .apostrophes = equal(bytes, '\''),
        .slashes = equal(bytes, '/'),
        .wide = wide,
        .continuing = wide ? within(bytes, 0x80, 0xBF) : 0,
    };
}

HR_TARGET_AVX2 HR_INLINE void write_edges(uint32_t *edges, uint32_t base, uint64_t bits)
{
    /* Few windows have more words than one round takes, so its branch is seldom a surprise. */
    do {
#pragma GCC unroll 16
        for (int i = 0; i < 16; i++, bits = _blsr_u64(bits)) {
            uint32_t edge = base + (uint32_t)_tzcnt_u64(bits);
            __asm__("" : "+r"(edge)); /* or the compiler gathers them in vectors, which is slower */
            *edges++ = edge;
        }
    } while (bits);
}

HR_TARGET_AVX2 size_t hr_pattern_scan_avx2(const hr_pattern *pattern, hr_bytes text,
                                           uint32_t *edges, size_t wanted)
{
    return hr_scan_windows(read_window, write_edges, pattern, text, edges, wanted);
}
#endif
