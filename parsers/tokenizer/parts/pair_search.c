#include "parsers/tokenizer/parts/pair_search.h"

void hr_pair_filter_add(hr_pair_filter *filter, hr_bytes string)
{
    uint8_t first = string.data[0];
    /* Strings of one byte have a group to themselves, since any byte may follow them. */
    uint8_t group = (uint8_t)(string.size == 1 ? 0x80 : 1 << first % 7);
    filter->low[0][first & 15] |= group;
    filter->high[0][first >> 4] |= group;
    for (int half = 0; half < 16; half++) {
        if (string.size == 1 || (string.data[1] & 15) == half) filter->low[1][half] |= group;
        if (string.size == 1 || string.data[1] >> 4 == half) filter->high[1][half] |= group;
    }
}

static inline uint8_t groups_c(const hr_pair_filter *filter, int place, uint8_t byte)
{
    return filter->low[place][byte & 15] & filter->high[place][byte >> 4];
}

static size_t search_c(const hr_pair_filter *filter, hr_bytes text, size_t at)
{
    for (; at < text.size; at++) {
        uint8_t groups = groups_c(filter, 0, text.data[at]);
        if (groups && groups & groups_c(filter, 1, text.data[at + 1])) break;
    }
    return at;
}

#if HR_X86
#include <immintrin.h>

HR_TARGET_AVX2 static inline __m256i groups_avx2(const hr_pair_filter *filter, int place,
                                                 const uint8_t *at)
{
    __m256i low = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)filter->low[place]));
    __m256i high =
        _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)filter->high[place]));
    __m256i bytes = _mm256_loadu_si256((const __m256i *)(at + place));
    __m256i half = _mm256_set1_epi8(15);
    return _mm256_shuffle_epi8(low, bytes & half) &
           _mm256_shuffle_epi8(high, _mm256_srli_epi16(bytes, 4) & half);
}

HR_TARGET_AVX2 static size_t search_avx2(const hr_pair_filter *filter, hr_bytes text, size_t at)
{
    for (; at < text.size; at += 32) {
        __m256i groups =
            groups_avx2(filter, 0, text.data + at) & groups_avx2(filter, 1, text.data + at);
        uint32_t found =
            ~(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(groups, _mm256_setzero_si256()));
        if (found) return HR_MIN(at + (size_t)__builtin_ctz(found), text.size);
    }
    return text.size;
}
#endif

hr_pair_search_kernel *hr_pair_search_select(hr_cpu_flags cpu)
{
#if HR_X86
    if (cpu & HR_CPU_AVX2) return search_avx2;
#endif
    (void)cpu;
    return search_c;
}
