#include "parsers/tokenizer/splitting/byte_sets.h"

static hr_byte_marks mark_c(const hr_byte_sets *sets, const uint8_t *bytes, size_t size)
{
    hr_byte_marks marks = {0};
    while (size--) {
        unsigned members = bytes[size] < 0x80 ? sets->members[bytes[size]] : 0;
        marks.in_set[0] = marks.in_set[0] << 1 | (members & 1);
        marks.in_set[1] = marks.in_set[1] << 1 | members >> 1;
        marks.beyond_ascii = marks.beyond_ascii << 1 | bytes[size] >> 7;
        marks.starts = marks.starts << 1 | ((bytes[size] & 0xC0) != 0x80);
    }
    return marks;
}

#if HR_X86
#include <immintrin.h>

HR_TARGET_AVX2 static hr_byte_marks mark_avx2(const hr_byte_sets *sets, const uint8_t *bytes,
                                              size_t size)
{
    const __m256i row_bits = _mm256_set1_epi64x((int64_t)0x8040201008040201);
    hr_byte_marks marks = {0};
    for (int start = 0; start < HR_BYTE_WINDOW; start += 32) {
        __m256i text = _mm256_loadu_si256((const void *)(bytes + start));
        __m256i rows = _mm256_and_si256(_mm256_srli_epi16(text, 4), _mm256_set1_epi8(7));
        rows = _mm256_shuffle_epi8(row_bits, rows);
        for (int set = 0; set < 2; set++) {
            /* The shuffle gives 0 for a byte beyond ASCII. */
            __m128i table = _mm_loadu_si128((const void *)sets->columns[set]);
            __m256i columns = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(table), text);
            __m256i hits = _mm256_cmpeq_epi8(_mm256_and_si256(columns, rows), rows);
            marks.in_set[set] |= (uint64_t)(uint32_t)_mm256_movemask_epi8(hits) << start;
        }
        marks.beyond_ascii |= (uint64_t)(uint32_t)_mm256_movemask_epi8(text) << start;
        __m256i starts = _mm256_cmpgt_epi8(text, _mm256_set1_epi8((char)0xBF));
        marks.starts |= (uint64_t)(uint32_t)_mm256_movemask_epi8(starts) << start;
    }
    uint64_t inside = UINT64_MAX >> (HR_BYTE_WINDOW - size);
    return (hr_byte_marks){{marks.in_set[0] & inside, marks.in_set[1] & inside},
                           marks.beyond_ascii & inside,
                           marks.starts & inside};
}
#endif

hr_byte_marker *hr_byte_marker_select(hr_cpu_flags cpu)
{
#if HR_X86
    if (cpu & HR_CPU_AVX2) return mark_avx2;
#endif
    (void)cpu;
    return mark_c;
}
