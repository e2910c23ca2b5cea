#include "io/text/json_escapes.h"

#include "io/text/utf8.h"

#if HR_X86
#include <immintrin.h>
#endif

static const uint8_t meanings[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                      ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};

/* The code unit of \uXXXX at `at`, or -1. */
HR_INLINE int32_t code_unit(const uint8_t *at, const uint8_t *end)
{
    /* Each digit's value plus one. In most scripts, a branch on digits would be a coin toss. */
    static const uint8_t digits[256] = {
        ['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
        12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16};
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u') return -1;
    uint32_t unit = 0;
    for (int i = 2; i < 6; i++) unit = unit << 4 | (digits[at[i]] - 1u);
    return unit > 0xFFFF ? -1 : (int32_t)unit;
}

/* Takes one escape, or a run of those with code units. NULL if no valid one is at `*at`. */
HR_INLINE uint8_t *take_escapes(const uint8_t **at, const uint8_t *end, uint8_t *to)
{
    const uint8_t *next = *at;
    if (end - next >= 2 && next[0] == '\\' && meanings[next[1]]) {
        *to = meanings[next[1]];
        *at += 2;
        return to + 1;
    }
    for (int32_t code; (code = code_unit(next, end)) >= 0;) {
        next += 6;
        int32_t low = code >> 10 == 0xD800 >> 10 ? code_unit(next, end) : -1;
        if (low >= 0xDC00 && low <= 0xDFFF) {
            code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
            next += 6;
        }
        to = hr_utf8_put(to, (uint32_t)code);
    }
    if (next == *at) return NULL;
    *at = next;
    return to;
}

static uint8_t *unescape_c(const uint8_t **from, const uint8_t *end, uint8_t *to)
{
    const uint8_t *at = *from;
    for (uint8_t *next = to; next; next = take_escapes(&at, end, to)) {
        const uint8_t *special = hr_json_find_special(at, end);
        to = mempcpy(next, at, (size_t)(special - at));
        at = special;
    }
    *from = at;
    return to;
}

#if HR_X86
/* Copies 32 bytes, and returns a bit for each quote or backslash among them. */
HR_TARGET_AVX2 HR_INLINE uint64_t copy_and_mark(uint8_t *to, const uint8_t *at)
{
    __m256i bytes = _mm256_loadu_si256((const __m256i *)at);
    _mm256_storeu_si256((__m256i *)to, bytes);
    return (uint32_t)_mm256_movemask_epi8(
        _mm256_or_si256(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('"')),
                        _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\'))));
}

/* Each round takes 64 plain bytes, or fewer and a short escape. Which of the two is seldom to be
 * foreseen, so no branch tells them apart. */
HR_TARGET_AVX2 static uint8_t *unescape_avx2(const uint8_t **from, const uint8_t *end, uint8_t *to)
{
    const uint8_t *at = *from;
    while (end - at >= 64 + 2) {
        uint64_t marks = copy_and_mark(to, at) | copy_and_mark(to + 32, at + 32) << 32;
        size_t plain = _tzcnt_u64(marks), found = marks != 0;
        at += plain;
        to += plain;
        size_t meaning = meanings[at[1]], is_other = (size_t)(at[0] != '\\') | (meaning == 0);
        size_t needs_more = found & is_other;
        __asm__("" : "+r"(needs_more)); /* or the compiler branches on `found` first */
        if (!needs_more) {
            *to = (uint8_t)meaning;
            at += 2 * found;
            to += found;
            continue;
        }
        uint8_t *next = take_escapes(&at, end, to);
        if (!next) {
            *from = at;
            return to;
        }
        to = next;
    }
    *from = at;
    return unescape_c(from, end, to);
}
#endif

uint8_t *hr_json_unescape(const uint8_t **at, const uint8_t *end, uint8_t *to, hr_cpu_flags cpu)
{
#if HR_X86
    if (cpu & HR_CPU_AVX2) return unescape_avx2(at, end, to);
#endif
    (void)cpu;
    return unescape_c(at, end, to);
}
