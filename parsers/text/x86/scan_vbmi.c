/* The scanning kernels for AVX-512 with VBMI2. One byte permutation moves eight cells into a 64-bit
 * lane each, so no gather is needed. */
#include "parsers/text/digits.h"
#include "parsers/text/scan.h"

#if HR_X86
#include <immintrin.h>

#define KERNEL HR_TARGET_AVX512_VBMI static
#define INLINE HR_TARGET_AVX512_VBMI HR_INLINE

#define BYTES(byte) _mm512_set1_epi8((char)(byte))
#define LANES(word) _mm512_set1_epi64((long long)(word))

/* The indexes of the set bits, a byte each. The sum numbers the vector's bytes: 8 times the lane,
 * plus 0 to 7 within it. */
INLINE __m512i indexes_of(uint64_t bits)
{
    __m512i lanes =
        _mm512_setr_epi64(0, HR_EACH_BYTE(8), HR_EACH_BYTE(16), HR_EACH_BYTE(24), HR_EACH_BYTE(32),
                          HR_EACH_BYTE(40), HR_EACH_BYTE(48), HR_EACH_BYTE(56));
    return _mm512_maskz_compress_epi8(bits, _mm512_add_epi8(lanes, LANES(0x0706050403020100)));
}

/* Stores the 16 indexes that `which` picks, as 32 bits each, plus `base`. The mask has a bit for
 * the lowest of every four bytes, and zeroes the others. */
INLINE void store_indexes(uint32_t *edges, __m512i indexes, __m512i which, int first, __m512i base)
{
    which = _mm512_add_epi32(which, _mm512_set1_epi32(first));
    __m512i wide = _mm512_maskz_permutexvar_epi8(0x1111111111111111, which, indexes);
    _mm512_storeu_si512(edges, _mm512_add_epi32(wide, base));
}

KERNEL size_t cells(hr_bytes line, uint8_t separator, hr_span *spans, size_t most, bool *quoted)
{
    /* A separator ends one cell, and the next begins one byte later. So each index is stored twice,
     * and `base` has 0 and 1 in turn. */
    __m512i twice = _mm512_setr_epi32(0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7);
    __m512i base = LANES((uint64_t)1 << 32);
    size_t count = 0;
    uint64_t quotes = 0;
    spans[0].begin = 0;
    for (size_t at = 0; at < line.size && count <= most; at += 64) {
        uint64_t inside = _bzhi_u64(UINT64_MAX, (unsigned)HR_MIN(line.size - at, 64));
        __m512i bytes = _mm512_loadu_si512(line.data + at);
        uint64_t found = _mm512_cmpeq_epi8_mask(bytes, BYTES(separator)) & inside;
        quotes |= _mm512_cmpeq_epi8_mask(bytes, BYTES('"')) & inside;
        __m512i indexes = indexes_of(found);
        int n = (int)_mm_popcnt_u64(found);
        uint32_t *edges = (uint32_t *)(spans + count) + 1;
        store_indexes(edges, indexes, twice, 0, base);
        store_indexes(edges + 16, indexes, twice, 8, base);
        store_indexes(edges + 32, indexes, twice, 16, base);
        for (int i = 24; i < n; i += 8) store_indexes(edges + 2 * i, indexes, twice, i, base);
        count += (size_t)n;
        base = _mm512_add_epi32(base, _mm512_set1_epi32(64));
    }
    spans[count].end = (uint32_t)line.size;
    *quoted = quotes != 0;
    return count + 1;
}

KERNEL size_t words(hr_bytes line, hr_span *spans)
{
    __m512i once = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    __m512i table = _mm512_broadcast_i32x4(_mm_setr_epi8(HR_SPACES_BY_NIBBLE));
    __m512i base = _mm512_setzero_si512();
    uint32_t *edges = (uint32_t *)spans;
    size_t count = 0;
    uint64_t carry = 0;
    for (size_t at = 0; at < line.size; at += 64) {
        __m512i bytes = _mm512_loadu_si512(line.data + at);
        uint64_t solid =
            _bzhi_u64(_mm512_cmpneq_epi8_mask(_mm512_shuffle_epi8(table, bytes), bytes),
                      (unsigned)HR_MIN(line.size - at, 64));
        uint64_t found = solid ^ (solid << 1 | carry);
        carry = solid >> 63;
        __m512i indexes = indexes_of(found);
        size_t n = (size_t)_mm_popcnt_u64(found);
        for (int i = 0; i < 48; i += 16) store_indexes(edges + count + i, indexes, once, i, base);
        if (n > 48) store_indexes(edges + count + 48, indexes, once, 48, base);
        count += n;
        base = _mm512_add_epi32(base, _mm512_set1_epi32(64));
    }
    edges[count] = (uint32_t)line.size;
    return (count + 1) / 2;
}

/* Up to eight cells, each at the end of its lane, after '0's. */
typedef struct group {
    __m512i characters;
    __m512i sizes; /* without the sign, in every byte of the lane */
    __mmask8 present, left, negative;
} group;

INLINE group load_group(const uint8_t *text, const hr_span *spans, size_t count, bool has_sign,
                        bool empty_is_zero)
{
    count = HR_MIN(count, 8);
    group g = {.present = (__mmask8)((1u << count) - 1)};
    uint32_t base = spans[0].begin;
    __m512i low = _mm512_loadu_si512(text + base);
    __m512i high = _mm512_loadu_si512(text + base + (spans[count - 1].end - base > 64 ? 64 : 0));
    __m512i edges = _mm512_sub_epi32(_mm512_loadu_si512(spans), _mm512_set1_epi32((int)base));
    /* A lane holds a begin and an end. One of 128 or more lies beyond both vectors. */
    g.left = _mm512_test_epi64_mask(edges, LANES(0xFFFFFF80FFFFFF80));

    /* A shuffle works within 16 bytes, where the two lanes start at 0 and 8. This fills each lane
     * with the low byte of its begin, or 4 bytes on, of its end. */
    __m512i first_byte = _mm512_broadcast_i32x4(_mm_set_epi64x(HR_EACH_BYTE(8), 0));
    __m512i begins = _mm512_shuffle_epi8(edges, first_byte);
    __m512i ends = _mm512_shuffle_epi8(edges, _mm512_add_epi8(first_byte, BYTES(4)));
    if (has_sign) {
        __m512i firsts = _mm512_permutex2var_epi8(low, begins, high);
        __m512i after_sign = _mm512_add_epi8(begins, BYTES(1));
        g.negative = _mm512_mask_cmplt_epu64_mask(_mm512_cmpeq_epi64_mask(firsts, BYTES('-')),
                                                  after_sign, ends);
        begins = _mm512_mask_mov_epi64(begins, g.negative, after_sign);
    }
    g.sizes = _mm512_sub_epi8(ends, begins);
    __m512i least = BYTES(!empty_is_zero);
    g.left |=
        _mm512_cmpgt_epu64_mask(_mm512_sub_epi8(g.sizes, least), _mm512_sub_epi8(BYTES(8), least));
    /* Byte k of the constant is 8 - k, so a lane takes the eight characters before its end. */
    __m512i indexes = _mm512_sub_epi8(ends, LANES(0x0102030405060708));
    g.characters = _mm512_mask_mov_epi8(BYTES('0'), _mm512_cmpge_epi8_mask(indexes, begins),
                                        _mm512_permutex2var_epi8(low, indexes, high));
    return g;
}

INLINE __mmask8 lanes_above(__m512i digits, int highest)
{
    __m512i excess = _mm512_subs_epu8(digits, BYTES(highest));
    return _mm512_test_epi64_mask(excess, excess);
}

/* The number that each lane's eight digits spell, as in scan_avx2.c. */
INLINE __m512i value_of(__m512i digits, int radix)
{
    __m512i pairs = _mm512_maddubs_epi16(digits, _mm512_set1_epi16((short)(radix | 1 << 8)));
    __m512i fours = _mm512_madd_epi16(pairs, _mm512_set1_epi32(radix * radix | 1 << 16));
    return _mm512_add_epi64(_mm512_mul_epu32(fours, LANES(radix * radix * radix * radix)),
                            _mm512_srli_epi64(fours, 32));
}

KERNEL uint64_t int64s(const uint8_t *text, const hr_span *spans, size_t count, void *output,
                       uint8_t point, bool empty_is_zero)
{
    (void)point;
    uint64_t left = 0;
    for (size_t i = 0; i < count; i += 8) {
        group g = load_group(text, spans + i, count - i, false, empty_is_zero);
        __m512i digits = _mm512_sub_epi8(g.characters, BYTES('0'));
        _mm512_mask_storeu_epi64((int64_t *)output + i, g.present, value_of(digits, 10));
        left |= (uint64_t)((g.left | lanes_above(digits, 9)) & g.present) << i;
    }
    return left;
}

KERNEL uint64_t float32s(const uint8_t *text, const hr_span *spans, size_t count, void *output,
                         uint8_t point, bool empty_is_zero)
{
    static const double tenths[] = {HR_TENTHS};
    uint64_t left = 0;
    for (size_t i = 0; i < count; i += 8) {
        group g = load_group(text, spans + i, count - i, true, empty_is_zero);
        __mmask64 points = _mm512_cmpeq_epi8_mask(g.characters, BYTES(point));
        __m512i digits = _mm512_maskz_sub_epi8(~points, g.characters, BYTES('0'));
        __m512i point_bit = _mm512_maskz_mov_epi8(points, BYTES(1));
        __mmask8 has_point = _mm512_test_epi64_mask(point_bit, point_bit);
        __m512i before = _mm512_maskz_sub_epi64(has_point, point_bit, LANES(1));
        __m512i value = value_of(_mm512_slli_epi64(digits & before, 8) | (digits & ~before), 10);
        /* Byte k of the constant is 7 - k, the digits after a point in that byte. */
        __m512i decimals = _mm512_sad_epu8(_mm512_maskz_mov_epi8(points, LANES(0x0001020304050607)),
                                           _mm512_setzero_si512());
        __m256 result = _mm512_cvtpd_ps(_mm512_cvtepi64_pd(value) *
                                        _mm512_permutexvar_pd(decimals, _mm512_loadu_pd(tenths)));
        result = _mm256_mask_xor_ps(result, g.negative, result, _mm256_set1_ps(-0.0f));
        _mm256_mask_storeu_ps((float *)output + i, g.present, result);

        g.left |= lanes_above(digits, 9) | _mm512_test_epi64_mask(point_bit, before) |
                  _mm512_cmpgt_epu64_mask(value, LANES(HR_FLOAT32_WHOLE)) |
                  _mm512_mask_cmpeq_epi64_mask(has_point, g.sizes, BYTES(1));
        left |= (uint64_t)(g.left & g.present) << i;
    }
    return left ? hr_scan_long_floats(text, spans, count, left, output, point) : 0;
}

KERNEL uint64_t hexadecimals(const uint8_t *text, const hr_span *spans, size_t count, void *output,
                             uint8_t point, bool empty_is_zero)
{
    (void)point;
    uint64_t left = 0;
    for (size_t i = 0; i < count; i += 8) {
        group g = load_group(text, spans + i, count - i, false, empty_is_zero);
        __m512i decimal = _mm512_sub_epi8(g.characters, BYTES('0'));
        __m512i letter = _mm512_sub_epi8(g.characters | BYTES(0x20), BYTES('a'));
        __m512i digits = _mm512_mask_adds_epu8(decimal, _mm512_cmpgt_epu8_mask(decimal, BYTES(9)),
                                               letter, BYTES(10));
        _mm512_mask_storeu_epi64((int64_t *)output + i, g.present, value_of(digits, 16));
        left |= (uint64_t)((g.left | lanes_above(digits, 15)) & g.present) << i;
    }
    return left;
}

const hr_scan hr_scan_vbmi = {cells, words, int64s, float32s, hexadecimals};
#endif
