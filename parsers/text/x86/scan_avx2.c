/* The scanning kernels for AVX2. Numbers are read four at a time, a cell in each 64-bit lane. */
#include "parsers/text/digits.h"
#include "parsers/text/scan.h"

#if HR_X86
#include <float.h>
#include <immintrin.h>

#define KERNEL HR_TARGET_AVX2 static
#define INLINE HR_TARGET_AVX2 HR_INLINE

#define BYTES(byte) _mm256_set1_epi8((char)(byte))
#define LANES(word) _mm256_set1_epi64x((long long)(word))
#define ZERO _mm256_setzero_si256()

INLINE uint64_t join_masks(__m256i low, __m256i high)
{
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)(uint32_t)_mm256_movemask_epi8(high)
                                                     << 32;
}

INLINE uint64_t find_byte(const uint8_t *at, uint8_t byte)
{
    __m256i wanted = _mm256_set1_epi8((char)byte);
    return join_masks(_mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)at), wanted),
                      _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)(at + 32)), wanted));
}

INLINE __m256i find_spaces(const uint8_t *at)
{
    __m256i bytes = _mm256_loadu_si256((const void *)at);
    __m256i table = _mm256_broadcastsi128_si256(_mm_setr_epi8(HR_SPACES_BY_NIBBLE));
    return _mm256_cmpeq_epi8(_mm256_shuffle_epi8(table, bytes), bytes);
}

KERNEL size_t cells(hr_bytes line, uint8_t separator, hr_span *spans, size_t most, bool *quoted)
{
    size_t count = 0;
    uint64_t quotes = 0;
    spans[0].begin = 0;
    for (size_t at = 0; at < line.size && count <= most; at += 64) {
        uint64_t inside = _bzhi_u64(UINT64_MAX, (unsigned)HR_MIN(line.size - at, 64));
        uint64_t found = find_byte(line.data + at, separator) & inside;
        quotes |= find_byte(line.data + at, '"') & inside;
        hr_span *next = spans + count;
        count += (size_t)_mm_popcnt_u64(found);
        do { /* in eights, so that the branch is seldom a surprise */
            for (int i = 0; i < 8; i++, next++, found = _blsr_u64(found)) {
                next[0].end = (uint32_t)(at + _tzcnt_u64(found));
                next[1].begin = next[0].end + 1;
            }
        } while (found);
    }
    spans[count].end = (uint32_t)line.size;
    *quoted = quotes != 0;
    return count + 1;
}

/* For each byte, the indexes of its set bits, a byte each: bit i, if set, puts i in the byte whose
 * number is the count of the set bits below it. Bit 0 would put 0. */
#define INDEX(byte, bit) \
    ((uint64_t)((byte) >> (bit)&1) * (bit) << 8 * __builtin_popcount((byte) % (1 << (bit))))
#define INDEXES_1(b)                                                                     \
    (INDEX(b, 1) | INDEX(b, 2) | INDEX(b, 3) | INDEX(b, 4) | INDEX(b, 5) | INDEX(b, 6) | \
     INDEX(b, 7))
#define INDEXES_4(b) INDEXES_1(b), INDEXES_1((b) + 1), INDEXES_1((b) + 2), INDEXES_1((b) + 3)
#define INDEXES_16(b) INDEXES_4(b), INDEXES_4((b) + 4), INDEXES_4((b) + 8), INDEXES_4((b) + 12)
#define INDEXES_64(b) \
    INDEXES_16(b), INDEXES_16((b) + 16), INDEXES_16((b) + 32), INDEXES_16((b) + 48)
static const uint64_t bit_indexes[256] = {INDEXES_64(0), INDEXES_64(64), INDEXES_64(128),
                                          INDEXES_64(192)};

KERNEL size_t words(hr_bytes line, hr_span *spans)
{
    uint32_t *edges = (uint32_t *)spans;
    __m256i base = ZERO;
    uint64_t carry = 0;
    size_t count = 0;
    for (size_t at = 0; at < line.size; at += 64) {
        uint64_t spaces = join_masks(find_spaces(line.data + at), find_spaces(line.data + at + 32));
        uint64_t solid = _bzhi_u64(~spaces, (unsigned)HR_MIN(line.size - at, 64));
        /* A word begins or ends wherever a byte differs in this from the one before it. */
        uint64_t found = solid ^ (solid << 1 | carry);
        carry = solid >> 63;
        for (int i = 0; i < 8; i++, found >>= 8) {
            __m256i indexes =
                _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)&bit_indexes[found & 0xFF]));
            _mm256_storeu_si256((void *)(edges + count), _mm256_add_epi32(indexes, base));
            count += (size_t)_mm_popcnt_u64(found & 0xFF);
            base = _mm256_add_epi32(base, _mm256_set1_epi32(8));
        }
    }
    edges[count] = (uint32_t)line.size;
    return (count + 1) / 2;
}

/* Four cells, each at the end of its lane, after zeros. Characters are XORed with '0'. */
typedef struct group {
    __m256i digits;
    __m256i sizes;    /* without the sign */
    __m256i negative; /* all ones or all zeros, by lane */
    __m256i wrong;    /* not zero in each lane that is left to the caller */
} group;

INLINE __m256i load_pair(const uint8_t *text, hr_span low, hr_span high)
{
    return _mm256_loadu2_m128i((const void *)(text + high.begin), (const void *)(text + low.begin));
}

/* A span is a lane, with `end` in its upper half. */
INLINE __m256i sizes_of(const hr_span *spans)
{
    __m256i edges = _mm256_loadu_si256((const void *)spans);
    return _mm256_srli_epi64(_mm256_sub_epi64(edges, _mm256_slli_epi64(edges, 32)), 32);
}

INLINE group load_group(const uint8_t *text, const hr_span *spans, bool has_sign, __m256i least)
{
    __m256i even = load_pair(text, spans[0], spans[2]), odd = load_pair(text, spans[1], spans[3]);
    __m256i characters = _mm256_unpacklo_epi64(even, odd);
    group g = {.sizes = sizes_of(spans)};
    if (has_sign) {
        g.negative = _mm256_cmpeq_epi64(characters & LANES(0xFF), LANES('-')) &
                     _mm256_cmpgt_epi64(g.sizes, LANES(1));
        __m256i later =
            _mm256_unpacklo_epi64(_mm256_srli_si256(even, 1), _mm256_srli_si256(odd, 1));
        characters = _mm256_blendv_epi8(characters, later, g.negative);
        g.sizes += g.negative;
    }
    g.wrong = _mm256_cmpgt_epi64(g.sizes, LANES(8)) | _mm256_cmpgt_epi64(least, g.sizes);
    g.digits = _mm256_sllv_epi64(characters ^ BYTES('0'), _mm256_slli_epi64(LANES(8) - g.sizes, 3));
    return g;
}

/* The number that each lane's eight digits spell. Each multiply-add has the weights (R, 1) for two
 * neighbours, the more significant first: R is the radix for digits, its square for pairs, and its
 * fourth power for fours. */
INLINE __m256i value_of(__m256i digits, int radix)
{
    __m256i pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16((short)(radix | 1 << 8)));
    __m256i fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(radix * radix | 1 << 16));
    return _mm256_mul_epu32(fours, LANES(radix * radix * radix * radix)) +
           _mm256_srli_epi64(fours, 32);
}

INLINE __m256i four_int64s(group g, void *output, uint8_t point)
{
    (void)point;
    _mm256_storeu_si256(output, value_of(g.digits, 10));
    return _mm256_subs_epu8(g.digits, BYTES(9));
}

INLINE __m256i four_hexadecimals(group g, void *output, uint8_t point)
{
    (void)point;
    /* 0x20 makes a letter small. The saturating sum keeps what is no letter above 15. */
    __m256i letter = _mm256_sub_epi8((g.digits ^ BYTES('0')) | BYTES(0x20), BYTES('a'));
    __m256i is_decimal = _mm256_cmpeq_epi8(_mm256_subs_epu8(g.digits, BYTES(9)), ZERO);
    __m256i digits = _mm256_blendv_epi8(_mm256_adds_epu8(letter, BYTES(10)), g.digits, is_decimal);
    _mm256_storeu_si256(output, value_of(digits, 16));
    return _mm256_subs_epu8(digits, BYTES(15));
}

INLINE __m128i low_halves(__m256i lanes)
{
    return _mm256_castsi256_si128(
        _mm256_permutevar8x32_epi32(lanes, _mm256_setr_epi32(0, 2, 4, 6, 0, 0, 0, 0)));
}

/* Moves the digits in the bytes `before` a point up by one, over the point. */
INLINE __m256i close_point(__m256i digits, __m256i before)
{
    return _mm256_slli_epi64(digits & before, 8) | _mm256_andnot_si256(before, digits);
}

INLINE __m256i four_float32s(group g, void *output, uint8_t point)
{
    __m256i points = _mm256_cmpeq_epi8(g.digits, BYTES(point ^ '0'));
    __m256i digits = _mm256_andnot_si256(points, g.digits), point_bit = points & BYTES(1);
    __m256i no_point = _mm256_cmpeq_epi64(points, ZERO);
    __m256i before = _mm256_andnot_si256(no_point, _mm256_sub_epi64(point_bit, LANES(1)));
    __m256i value = value_of(close_point(digits, before), 10);
    /* Byte k of the constant is 7 - k, the digits after a point in that byte, and the sum of the
     * masked bytes picks it. The value and the scale are exact as float32, so their quotient is
     * correctly rounded. */
    __m256i decimals = _mm256_sad_epu8(points & LANES(0x0001020304050607), ZERO);
    __m256 scales = _mm256_permutevar8x32_ps(
        _mm256_setr_ps(1, 1e1f, 1e2f, 1e3f, 1e4f, 1e5f, 1e6f, 1e7f), decimals);
    __m256i result =
        _mm256_castps_si256(_mm256_cvtepi32_ps(value) / scales) | (g.negative & LANES(1u << 31));
    _mm_storeu_si128(output, low_halves(result));
    return _mm256_subs_epu8(digits, BYTES(9)) | (point_bit & before) |
           _mm256_cmpgt_epi64(value, LANES(HR_FLOAT32_WHOLE)) |
           (points & _mm256_cmpeq_epi64(g.sizes, LANES(1)));
}

/* The last group overlaps the one before it. */
#define NUMBER_KERNEL(name, type, has_sign)                                                       \
    KERNEL uint64_t name(const uint8_t *text, const hr_span *spans, size_t count, void *output,   \
                         uint8_t point, bool empty_is_zero)                                       \
    {                                                                                             \
        if (count < 4) return hr_scan_c.name(text, spans, count, output, point, empty_is_zero);   \
        uint64_t left = 0;                                                                        \
        for (size_t next = 0; next < count; next += 4) {                                          \
            size_t i = HR_MIN(next, count - 4);                                                   \
            group g = load_group(text, spans + i, has_sign, LANES(!empty_is_zero));               \
            __m256i wrong = g.wrong | four_##name(g, (type *)output + i, point);                  \
            int right = _mm256_movemask_pd(_mm256_castsi256_pd(_mm256_cmpeq_epi64(wrong, ZERO))); \
            left |= (uint64_t)(right ^ 15) << i;                                                  \
        }                                                                                         \
        return left;                                                                              \
    }

NUMBER_KERNEL(int64s, int64_t, false)
NUMBER_KERNEL(float32s, float, true)
NUMBER_KERNEL(hexadecimals, int64_t, false)

/* In each lane, the exponent of a cell that ends like e-05, and all ones in `*present`. */
INLINE __m256i exponents_of(const uint8_t *text, const hr_span *spans, __m256i *present)
{
    int ends[4];
    for (int i = 0; i < 4; i++)
        ends[i] = (int)hr_load_le32(text + HR_MAX(spans[i].end, spans[i].begin + 4) - 4);
    __m256i last = _mm256_cvtepu32_epi64(_mm_setr_epi32(ends[0], ends[1], ends[2], ends[3]));
    /* Of the last four characters, two are the mark, in which 0x20 makes an E small, and two are
     * digits. XOR with all ones and subtracting them negates. */
    __m256i mark = (last | LANES(0x20)) & LANES(0xFFFF),
            digits = _mm256_srli_epi64(last, 16) ^ LANES('0' | '0' << 8);
    __m256i minus = _mm256_cmpeq_epi64(mark, LANES('e' | '-' << 8));
    *present = (minus | _mm256_cmpeq_epi64(mark, LANES('e' | '+' << 8))) &
               _mm256_cmpeq_epi64(_mm256_subs_epu8(digits, BYTES(9)), ZERO);
    return ((_mm256_maddubs_epi16(digits, LANES(10 | 1 << 8)) ^ minus) - minus) & *present;
}

/* AVX2 cannot convert int64. The constant is 2^52 as a double, whose last bit is worth 1, so with a
 * number below 2^52 in its fraction it is 2^52 plus that number. */
INLINE __m256d to_double(__m256i small)
{
    return _mm256_castsi256_pd(small | LANES(0x4330000000000000)) - 0x1p52;
}

/* Floats as pandas and NumPy write them: a point among the first 8 of up to 32 characters, and
 * perhaps an exponent. The first 16 give two bounds, which nearly always round to the same float32.
 * Returns a bit for each cell that it has read. */
INLINE int four_long_floats(const uint8_t *text, const hr_span *spans, float *output, uint8_t point)
{
    __m256i scientific, exponents = exponents_of(text, spans, &scientific), words[4];
    __m256i sizes = sizes_of(spans) - (scientific & LANES(4));
    for (size_t i = 0; i < 4; i += 2) {
        __m256i even = load_pair(text + 8 * i, spans[0], spans[2]),
                odd = load_pair(text + 8 * i, spans[1], spans[3]);
        words[i] = _mm256_unpacklo_epi64(even, odd);
        words[i + 1] = _mm256_unpackhi_epi64(even, odd);
    }
    for (int i = 0; i < 4; i++) {
        __m256i bits = _mm256_slli_epi64(_mm256_subs_epu16(sizes, LANES(8 * i)), 3);
        words[i] = _mm256_andnot_si256(_mm256_sllv_epi64(LANES(-1), bits), words[i] ^ BYTES('0'));
    }
    __m256i negative = _mm256_cmpeq_epi64(words[0] & LANES(0xFF), LANES('-' ^ '0'));
    __m256i points = _mm256_cmpeq_epi8(words[0], BYTES(point ^ '0')), point_bit = points & BYTES(1);
    __m256i first = _mm256_andnot_si256(points | (negative & LANES(0xFF)), words[0]),
            before = _mm256_sub_epi64(point_bit, LANES(1));
    __m256i greatest =
        _mm256_max_epu8(_mm256_max_epu8(first, words[1]), _mm256_max_epu8(words[2], words[3]));
    /* The first 16 characters are read as one whole number. Byte k of the constant is 15 - k, the
     * count of those that follow a point in byte k. */
    __m256i power = exponents - _mm256_sad_epu8(points & LANES(0x08090A0B0C0D0E0F), ZERO) -
                    LANES(HR_LEAST_POWER);
    __m256i wrong = _mm256_subs_epu8(greatest, BYTES(9)) | (point_bit & before) |
                    _mm256_cmpeq_epi64(points, ZERO) | _mm256_cmpgt_epi64(sizes, LANES(32)) |
                    _mm256_cmpgt_epi64(LANES(2) - negative, sizes) |
                    _mm256_cmpgt_epi64(ZERO, power) |
                    _mm256_cmpgt_epi64(power, LANES(HR_GREATEST_POWER - HR_LEAST_POWER));
    __m256i valid = _mm256_cmpeq_epi64(wrong, ZERO);

    __m256d scale = _mm256_i64gather_pd(hr_powers_of_ten, power & valid, 8);
    __m256d digits = to_double(value_of(close_point(first, before), 10)) * 1e8 +
                     to_double(value_of(words[1], 10));
    __m256d rest = _mm256_andnot_pd(
        _mm256_castsi256_pd(_mm256_cmpeq_epi64(words[2] | words[3], ZERO)), _mm256_set1_pd(1));
    /* The margin is more than the error of the power and of two products. */
    __m128 low = _mm256_cvtpd_ps(digits * (scale * (1 - 0x1p-49)));
    __m128 high = _mm256_cvtpd_ps((digits + rest) * (scale * (1 + 0x1p-49)));
    __m128i is_zero = low_halves(
        _mm256_castpd_si256(_mm256_cmp_pd(digits + rest, _mm256_setzero_pd(), _CMP_EQ_OQ)));
    __m128 read = (__m128)(low_halves(valid) & (__m128i)(low == high) & (__m128i)(low < FLT_MAX) &
                           ((__m128i)(low >= FLT_MIN) | is_zero));
    low = _mm_or_ps(low, _mm_castsi128_ps(_mm_slli_epi32(low_halves(negative), 31)));
    _mm_storeu_ps(output, _mm_blendv_ps(_mm_loadu_ps(output), low, read));
    return _mm_movemask_ps(read);
}

HR_TARGET_AVX2 uint64_t hr_scan_long_floats(const uint8_t *text, const hr_span *cells, size_t count,
                                            uint64_t left, float *output, uint8_t point)
{
    uint64_t read = 0;
    for (size_t next = 0; count >= 4 && next < count; next += 4) {
        size_t i = HR_MIN(next, count - 4);
        if (left >> next & 15)
            read |= (uint64_t)four_long_floats(text, cells + i, output + i, point) << i;
    }
    return left & ~read;
}

KERNEL uint64_t all_float32s(const uint8_t *text, const hr_span *spans, size_t count, void *output,
                             uint8_t point, bool empty_is_zero)
{
    uint64_t left = float32s(text, spans, count, output, point, empty_is_zero);
    return left ? hr_scan_long_floats(text, spans, count, left, output, point) : 0;
}

const hr_scan hr_scan_avx2 = {cells, words, int64s, all_float32s, hexadecimals};
#endif
