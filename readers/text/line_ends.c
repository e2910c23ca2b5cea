#include "readers/text/line_ends.h"

#include "core/base/arm/neon.h"
#include "core/base/bytes.h"

#if HR_X86
#include <immintrin.h>
#endif

static size_t line_ends_c(const uint8_t *text, size_t size, uint16_t *positions, bool *is_ascii)
{
    const uint64_t ones = UINT64_MAX / 255;
    uint64_t all = 0;
    size_t count = 0;
    for (size_t word = 0; word < size; word += 8) {
        uint64_t bytes = hr_load_le64(text + word);
        all |= bytes;
        bool has_control = (bytes - ones * ('\r' + 1)) & ~bytes & ones * 0x80;
        if (!has_control && word + 8 <= size) continue;
        for (size_t i = word; i < HR_MIN(word + 8, size); i++) {
            positions[count] = (uint16_t)i;
            count += text[i] == '\n' || text[i] == '\r';
        }
    }
    if (all & ones * 0x80) *is_ascii = false;
    return count;
}

#if HR_X86
/* The first position is written unasked: 64 bytes mostly hold one line end or none, and a branch
 * between those two would be mispredicted on every line. */
HR_TARGET_AVX2 static inline size_t emit(uint64_t mask, size_t at, size_t size, uint16_t *positions)
{
    if (size - at < 64) mask = _bzhi_u64(mask, (unsigned)(size - at));
    size_t count = (size_t)_mm_popcnt_u64(mask);
    do {
        *positions++ = (uint16_t)(at + _tzcnt_u64(mask));
        mask = _blsr_u64(mask);
    } while (mask);
    return count;
}

HR_TARGET_AVX2 static inline uint64_t ends_in_32(const uint8_t *text, __m256i *all)
{
    __m256i bytes = _mm256_loadu_si256((const __m256i *)(const void *)text);
    *all = _mm256_or_si256(*all, bytes);
    return (uint32_t)_mm256_movemask_epi8(
        _mm256_or_si256(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\n')),
                        _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\r'))));
}

HR_TARGET_AVX2 static size_t line_ends_avx2(const uint8_t *text, size_t size, uint16_t *positions,
                                            bool *is_ascii)
{
    __m256i all = _mm256_setzero_si256();
    size_t count = 0;
    for (size_t at = 0; at < size; at += 64) {
        uint64_t mask = ends_in_32(text + at, &all);
        mask |= ends_in_32(text + at + 32, &all) << 32;
        count += emit(mask, at, size, positions + count);
    }
    if (_mm256_movemask_epi8(all)) *is_ascii = false;
    return count;
}

HR_TARGET_AVX512 static size_t line_ends_avx512(const uint8_t *text, size_t size,
                                                uint16_t *positions, bool *is_ascii)
{
    __m512i all = _mm512_setzero_si512();
    size_t count = 0;
    for (size_t at = 0; at < size; at += 64) {
        __m512i bytes = _mm512_loadu_si512(text + at);
        all = _mm512_or_si512(all, bytes);
        uint64_t mask = _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('\n')) |
                        _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('\r'));
        count += emit(mask, at, size, positions + count);
    }
    if (_mm512_movepi8_mask(all)) *is_ascii = false;
    return count;
}
#elif HR_ARM
static size_t line_ends_neon(const uint8_t *text, size_t size, uint16_t *positions, bool *is_ascii)
{
    /* A byte is its own index into this table, and one beyond the table gives 0. */
    const uint8x16_t is_end = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 255, 0, 0, 255, 0, 0};
    uint8x16_t all = {0};
    size_t count = 0;
    for (size_t at = 0; at < size; at += 64) {
        uint8x16_t masks[4];
        for (int i = 0; i < 4; i++) {
            uint8x16_t bytes = vld1q_u8(text + at + 16 * i);
            all |= bytes;
            masks[i] = vqtbl1q_u8(is_end, bytes);
        }
        uint64_t found = hr_neon_bits(masks) & hr_bits_inside(size - at);
        /* The first position is written unasked: 64 bytes mostly hold one line end or none, and a
         * branch between those two would be mispredicted on every line. */
        do {
            positions[count] = (uint16_t)(at + hr_lowest_bit(found));
            count += found != 0;
            found &= found - 1;
        } while (found);
    }
    if (vmaxvq_u8(all) >= 0x80) *is_ascii = false;
    return count;
}
#endif

hr_line_ends_fn hr_line_ends_kernel(hr_cpu_flags cpu)
{
#if HR_X86
    if (cpu & HR_CPU_AVX512) return line_ends_avx512;
    if (cpu & HR_CPU_AVX2) return line_ends_avx2;
#elif HR_ARM
    if (cpu & HR_CPU_NEON) return line_ends_neon;
#endif
    (void)cpu;
    return line_ends_c;
}
