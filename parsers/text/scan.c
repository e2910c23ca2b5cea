/* The plain kernels, and AVX2 for finding separators. */
#include "parsers/text/scan.h"

#include "core/half.h"
#include "parsers/text/digits.h"

#if HR_X86
#include <immintrin.h>
#endif

#define INLINE static inline __attribute__((always_inline))

static size_t cells_c(hr_bytes line, uint8_t separator, hr_span *cells, size_t most, bool *quoted)
{
    size_t count = 0;
    bool quote = false;
    cells[0].begin = 0;
    for (uint32_t i = 0; i < line.size && count <= most; i++) {
        cells[count].end = i;
        cells[count + 1].begin = i + 1;
        count += line.data[i] == separator;
        quote |= line.data[i] == '"';
    }
    cells[count].end = (uint32_t)line.size;
    *quoted = quote;
    return count + 1;
}

static size_t words_c(hr_bytes line, hr_span *words)
{
    uint32_t *edges = (uint32_t *)words;
    size_t count = 0;
    for (uint32_t i = 0; i < line.size; i++) {
        edges[count] = i;
        count += hr_is_space(line.data[i]) == (count & 1);
    }
    edges[count] = (uint32_t)line.size;
    return (count + 1) / 2;
}

/* Whether a cell has more than 8 characters, or has none and may not. */
INLINE bool bad_size(size_t size, bool empty_is_zero)
{
    return (size > 8) | ((size == 0) & !empty_is_zero);
}

INLINE uint64_t int64s(const uint8_t *text, const hr_span *cells, size_t count, int64_t *output,
                       bool empty_is_zero)
{
    uint64_t left = 0;
    for (size_t i = count; i--;) {
        size_t size = cells[i].end - cells[i].begin;
        uint64_t digits = hr_digits_load(text + cells[i].begin, size) & -(uint64_t)(size != 0);
        output[i] = (int64_t)hr_digits_value(digits);
        left = left * 2 + (bad_size(size, empty_is_zero) | (hr_digits_others(digits) != 0));
    }
    return left;
}

INLINE uint64_t float32s(const uint8_t *text, const hr_span *cells, size_t count, float *output,
                         uint8_t point, bool empty_is_zero)
{
    static const double tenths[] = {HR_TENTHS};
    uint64_t left = 0;
    for (size_t i = count; i--;) {
        const uint8_t *at = text + cells[i].begin;
        size_t size = cells[i].end - cells[i].begin;
        uint32_t negative = (size > 1) & (*at == '-');
        size -= negative;
        uint64_t digits = hr_digits_load(at + negative, size) & -(uint64_t)(size != 0);
        /* The one character that is no digit must be the point, which the digits before close. */
        uint64_t other = hr_digits_others(digits) >> 7, has_point = other != 0;
        uint64_t before = other - has_point;
        digits ^= other * (point ^ '0');
        bool bad = ((other & before) | (digits & other * 0xFF)) != 0;
        uint64_t value = hr_digits_value((digits & before) << 8 | (digits & ~before));
        double scaled = (double)(int64_t)value * tenths[other * 0x0706050403020100 >> 56 & 7];
        output[i] = hr_bits_float(hr_float_bits((float)scaled) | negative << 31);
        bad |= (value > HR_FLOAT32_WHOLE) | (has_point & (size == 1));
        left = left * 2 + (bad | bad_size(size, empty_is_zero));
    }
    return left;
}

INLINE uint64_t hexadecimals(const uint8_t *text, const hr_span *cells, size_t count,
                             int64_t *output, bool empty_is_zero)
{
    uint64_t left = 0;
    for (size_t i = count; i--;) {
        size_t size = cells[i].end - cells[i].begin;
        uint64_t digits = hr_digits_load(text + cells[i].begin, size) & -(uint64_t)(size != 0);
        uint64_t letters = hr_digits_others(digits) >> 7;
        /* Letters of either case become 1 to 6, and adding 9 must keep them within 10 to 15. */
        uint64_t nibbles = ((digits | letters << 5) ^ letters * 0x70) & ~(letters << 7);
        nibbles += letters * 9;
        uint64_t wrong = (nibbles & HR_EACH_BYTE(0xF0)) | (digits & HR_EACH_BYTE(0x80)) |
                         (hr_digits_others(nibbles) >> 7 ^ letters);
        uint64_t pairs = (nibbles * (1 + (1 << 12)) >> 8) & 0x00FF00FF00FF00FF;
        uint64_t fours = (pairs * (1 + (1 << 24)) >> 16) & 0x0000FFFF0000FFFF;
        output[i] = (int64_t)(fours * (1 + ((uint64_t)1 << 48)) >> 32);
        left = left * 2 + (bad_size(size, empty_is_zero) | (wrong != 0));
    }
    return left;
}

#define NUMBER_KERNEL(target, name, call)                                                \
    target static uint64_t name(const uint8_t *text, const hr_span *cells, size_t count, \
                                void *output, uint8_t point, bool empty_is_zero)         \
    {                                                                                    \
        (void)point;                                                                     \
        return call;                                                                     \
    }
#define NUMBER_KERNELS(target, tier)                                                        \
    NUMBER_KERNEL(target, int64s_##tier, int64s(text, cells, count, output, empty_is_zero)) \
    NUMBER_KERNEL(target, float32s_##tier,                                                  \
                  float32s(text, cells, count, output, point, empty_is_zero))               \
    NUMBER_KERNEL(target, hexadecimals_##tier,                                              \
                  hexadecimals(text, cells, count, output, empty_is_zero))

NUMBER_KERNELS(, c)

#if HR_X86
NUMBER_KERNELS(HR_TARGET_AVX2, avx2)

HR_TARGET_AVX2 INLINE uint64_t join_masks(__m256i low, __m256i high)
{
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)(uint32_t)_mm256_movemask_epi8(high)
                                                     << 32;
}

HR_TARGET_AVX2 INLINE uint64_t find_byte(const uint8_t *at, uint8_t byte)
{
    __m256i wanted = _mm256_set1_epi8((char)byte);
    return join_masks(_mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)at), wanted),
                      _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)(at + 32)), wanted));
}

HR_TARGET_AVX2 INLINE __m256i find_spaces(const uint8_t *at)
{
    __m256i bytes = _mm256_loadu_si256((const void *)at);
    __m256i table = _mm256_broadcastsi128_si256(_mm_setr_epi8(HR_SPACES_BY_NIBBLE));
    return _mm256_cmpeq_epi8(_mm256_shuffle_epi8(table, bytes), bytes);
}

HR_TARGET_AVX2 static size_t cells_avx2(hr_bytes line, uint8_t separator, hr_span *cells,
                                        size_t most, bool *quoted)
{
    size_t count = 0;
    uint64_t quotes = 0;
    cells[0].begin = 0;
    for (size_t at = 0; at < line.size && count <= most; at += 64) {
        uint64_t inside = _bzhi_u64(UINT64_MAX, (unsigned)HR_MIN(line.size - at, 64));
        uint64_t found = find_byte(line.data + at, separator) & inside;
        quotes |= find_byte(line.data + at, '"') & inside;
        hr_span *next = cells + count;
        count += (size_t)_mm_popcnt_u64(found);
        do { /* in eights, so that the branch is seldom a surprise */
            for (int i = 0; i < 8; i++, next++, found = _blsr_u64(found)) {
                next[0].end = (uint32_t)(at + _tzcnt_u64(found));
                next[1].begin = next[0].end + 1;
            }
        } while (found);
    }
    cells[count].end = (uint32_t)line.size;
    *quoted = quotes != 0;
    return count + 1;
}

HR_TARGET_AVX2 static size_t words_avx2(hr_bytes line, hr_span *words)
{
    uint32_t *edges = (uint32_t *)words;
    size_t count = 0;
    for (size_t at = 0; at < line.size; at += 64) {
        uint64_t spaces = join_masks(find_spaces(line.data + at), find_spaces(line.data + at + 32));
        uint64_t solid = _bzhi_u64(~spaces, (unsigned)HR_MIN(line.size - at, 64));
        uint64_t found = solid ^ (solid << 1 | (count & 1));
        uint32_t *next = edges + count;
        count += (size_t)_mm_popcnt_u64(found);
        do {
            for (int i = 0; i < 10; i++, found = _blsr_u64(found))
                *next++ = (uint32_t)(at + _tzcnt_u64(found));
        } while (found);
    }
    edges[count] = (uint32_t)line.size;
    return (count + 1) / 2;
}
#endif

const hr_scan *hr_scan_select(hr_cpu_tier cpu)
{
#if HR_X86
    static const hr_scan avx2 = {cells_avx2, words_avx2, int64s_avx2, float32s_avx2,
                                 hexadecimals_avx2};
    if (cpu == HR_CPU_AVX512 && hr_cpu_has_vbmi()) return &hr_scan_vbmi;
    if (cpu >= HR_CPU_AVX2) return &avx2;
#endif
    (void)cpu;
    static const hr_scan plain = {cells_c, words_c, int64s_c, float32s_c, hexadecimals_c};
    return &plain;
}
