#include "parsers/tokenizer/parts/utf8_check.h"

#include "io/text/utf8.h"

/* Of the character at `at`, or 0 if it is invalid. */
static inline size_t checked_size(hr_bytes text, size_t at)
{
    const uint8_t *bytes = text.data + at;
    uint8_t first = bytes[0];
    if (first < 0x80) return 1;
    size_t size = hr_utf8_size(first);
    if (first < 0xC2 || first > 0xF4 || size > text.size - at) return 0;
    uint8_t least = first == 0xE0 ? 0xA0 : first == 0xF0 ? 0x90 : 0x80;
    uint8_t most = first == 0xED ? 0x9F : first == 0xF4 ? 0x8F : 0xBF;
    if (bytes[1] < least || bytes[1] > most) return 0;
    for (size_t i = 2; i < size; i++)
        if (!hr_utf8_continues(bytes[i])) return 0;
    return size;
}

static size_t check_c(hr_bytes text)
{
    size_t at = 0;
    while (at < text.size) {
        size_t size = text.data[at] < 0x80
                          ? hr_ascii_size((hr_bytes){text.data + at, text.size - at})
                          : checked_size(text, at);
        if (!size) break;
        at += size;
    }
    return at;
}

#if HR_X86
#include <immintrin.h>

#define EACH(byte) _mm256_set1_epi8((char)(byte))

/* Sets the top bit of the bytes that are at least `least`, which is 0x80 or more. */
HR_TARGET_AVX2 static inline __m256i at_least(__m256i bytes, int least)
{
    return _mm256_subs_epu8(bytes, EACH(least - 0x80));
}

/* Whether each of 32 bytes may follow the three before it. Only top bits count. */
HR_TARGET_AVX2 static inline bool block_fits(const uint8_t *at)
{
    __m256i bytes = _mm256_loadu_si256((const __m256i *)at);
    __m256i back3 = _mm256_loadu_si256((const __m256i *)(at - 3));
    if (!_mm256_movemask_epi8(bytes | back3)) return true;
    __m256i back2 = _mm256_loadu_si256((const __m256i *)(at - 2));
    __m256i back1 = _mm256_loadu_si256((const __m256i *)(at - 1));

    __m256i must_continue = at_least(back1, 0xC0) | at_least(back2, 0xE0) | at_least(back3, 0xF0);
    __m256i wrong = must_continue ^ (bytes & ~at_least(bytes, 0xC0));
    wrong |= at_least(bytes, 0xF5) | _mm256_cmpeq_epi8(bytes & EACH(0xFE), EACH(0xC0));
    __m256i from_a0 = at_least(bytes, 0xA0), from_90 = at_least(bytes, 0x90);
    wrong |= _mm256_cmpeq_epi8(back1, EACH(0xE0)) & ~from_a0;
    wrong |= _mm256_cmpeq_epi8(back1, EACH(0xED)) & from_a0;
    wrong |= _mm256_cmpeq_epi8(back1, EACH(0xF0)) & ~from_90;
    wrong |= _mm256_cmpeq_epi8(back1, EACH(0xF4)) & from_90;
    return !_mm256_movemask_epi8(wrong);
}

HR_TARGET_AVX2 static size_t check_avx2(hr_bytes text)
{
    if (text.size < 40) return check_c(text);
    /* Blocks look back, so the first characters are checked singly. */
    size_t at = 0;
    while (at < 3) {
        size_t size = checked_size(text, at);
        if (!size) return at;
        at += size;
    }
    while (at + 32 <= text.size && block_fits(text.data + at)) at += 32;
    if (at + 32 > text.size && block_fits(text.data + text.size - 32)) at = text.size;
    /* Plain C finds the place of a fault, and sees whether the last character is whole. */
    do at--;
    while (hr_utf8_continues(text.data[at]));
    return at + check_c((hr_bytes){text.data + at, text.size - at});
}
#endif

hr_utf8_check_kernel *hr_utf8_check_select(hr_cpu_flags cpu)
{
#if HR_X86
    if (cpu & HR_CPU_AVX2) return check_avx2;
#endif
    (void)cpu;
    return check_c;
}
