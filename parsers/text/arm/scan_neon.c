/* The scanning kernels for NEON. Numbers are read with a cell in each 64-bit lane. */
#include "core/base/arm/neon.h"
#include "parsers/text/digits.h"
#include "parsers/text/scan.h"

#if HR_ARM
#include <float.h>

HR_INLINE uint64_t find_byte(const uint8_t *at, uint8_t byte)
{
    uint8x16_t masks[4];
    for (int i = 0; i < 4; i++) masks[i] = vceqq_u8(vld1q_u8(at + 16 * i), vdupq_n_u8(byte));
    return hr_neon_bits(masks);
}

HR_INLINE uint64_t find_spaces(const uint8_t *at)
{
    /* Bytes below 16 take their answer from the table, and the others keep the comparison's. */
    const uint8x16_t tab_to_return = {0, 0, 0, 0, 0, 0, 0, 0, 0, 255, 255, 255, 255, 255, 0, 0};
    uint8x16_t masks[4];
    for (int i = 0; i < 4; i++) {
        uint8x16_t bytes = vld1q_u8(at + 16 * i);
        masks[i] = vqtbx1q_u8(vceqq_u8(bytes, vdupq_n_u8(' ')), tab_to_return, bytes);
    }
    return hr_neon_bits(masks);
}

static size_t cells(hr_bytes line, uint8_t separator, hr_span *spans, size_t most, bool *quoted)
{
    size_t count = 0;
    uint64_t quotes = 0;
    spans[0].begin = 0;
    for (size_t at = 0; at < line.size && count <= most; at += 64) {
        uint64_t inside = hr_bits_inside(line.size - at);
        uint64_t found = find_byte(line.data + at, separator) & inside;
        quotes |= find_byte(line.data + at, '"') & inside;
        hr_span *next = spans + count;
        count += (size_t)__builtin_popcountll(found);
        do { /* in fours, so that the branch is less often a surprise */
            for (int i = 0; i < 4; i++, next++, found &= found - 1) {
                next[0].end = (uint32_t)at + hr_lowest_bit(found);
                next[1].begin = next[0].end + 1;
            }
        } while (found);
    }
    spans[count].end = (uint32_t)line.size;
    *quoted = quotes != 0;
    return count + 1;
}

static size_t words(hr_bytes line, hr_span *spans)
{
    uint32_t *edges = (uint32_t *)spans;
    uint64_t carry = 0;
    size_t count = 0;
    for (size_t at = 0; at < line.size; at += 64) {
        uint64_t solid = ~find_spaces(line.data + at) & hr_bits_inside(line.size - at);
        /* A word begins or ends wherever a byte differs in this from the one before it. */
        uint64_t found = solid ^ (solid << 1 | carry);
        carry = solid >> 63;
        uint32_t *next = edges + count;
        count += (size_t)__builtin_popcountll(found);
        do {
            for (int i = 0; i < 8; i++, found &= found - 1)
                *next++ = (uint32_t)at + hr_lowest_bit(found);
        } while (found);
    }
    edges[count] = (uint32_t)line.size;
    return (count + 1) / 2;
}

/* Four cells, each at the end of its lane, after zeros. Characters are XORed with '0'. */
typedef struct group {
    uint8x16_t digits[2];
    uint32x4_t sizes;    /* without the sign */
    uint32x4_t negative; /* all ones or all zeros, by cell */
} group;

/* For the cells of digits[half], their 32-bit values twice over. */
HR_INLINE uint64x2_t spread(uint32x4_t values, int half)
{
    return (uint64x2_t)(half ? vzip2q_u32(values, values) : vzip1q_u32(values, values));
}

HR_INLINE uint32x4_t low_halves(uint64x2_t first, uint64x2_t second)
{
    return vuzp1q_u32((uint32x4_t)first, (uint32x4_t)second);
}

/* For each of four cells, a number that is 0 if none of its eight bytes is above `limit`. */
HR_INLINE uint32x4_t any_above(const uint8x16_t bytes[2], uint8_t limit)
{
    return (uint32x4_t)vqsubq_u8(vpmaxq_u8(bytes[0], bytes[1]), vdupq_n_u8(limit));
}

HR_INLINE group load_group(const uint8_t *text, const hr_span *spans, bool has_sign)
{
    uint32x4x2_t edges = vld2q_u32(&spans->begin);
    group g = {.sizes = edges.val[1] - edges.val[0]};
    uint64x2_t first[2], second[2]; /* eight characters each */
    for (int half = 0; half < 2; half++) {
        uint64x2_t a = (uint64x2_t)vld1q_u8(text + spans[2 * half].begin);
        uint64x2_t b = (uint64x2_t)vld1q_u8(text + spans[2 * half + 1].begin);
        first[half] = vzip1q_u64(a, b);
        second[half] = vzip2q_u64(a, b);
    }
    if (has_sign) {
        g.negative = vceqq_u32(low_halves(first[0], first[1]) & 0xFF, vdupq_n_u32('-')) &
                     vcgtq_u32(g.sizes, vdupq_n_u32(1));
        g.sizes += g.negative;
        for (int half = 0; half < 2; half++) {
            uint64x2_t later = vsliq_n_u64(first[half] >> 8, second[half], 56);
            first[half] = vbslq_u64(spread(g.negative, half), later, first[half]);
        }
    }
    /* A shift heeds only the lowest byte of its count, and one by 64 gives 0. */
    uint32x4_t shifts = (8 - g.sizes) * 8;
    for (int half = 0; half < 2; half++)
        g.digits[half] =
            (uint8x16_t)vshlq_u64(first[half] ^ HR_EACH_BYTE('0'), (int64x2_t)spread(shifts, half));
    return g;
}

/* The numbers that four lanes of eight digits spell. Each round weighs the first of two neighbours
 * and adds the second: by the radix for digits, its square for pairs, its fourth power for fours.
 */
HR_INLINE uint32x4_t value_of(const uint8x16_t digits[2], uint32_t radix)
{
    uint8x16_t pairs = vmlaq_u8(vuzp2q_u8(digits[0], digits[1]), vuzp1q_u8(digits[0], digits[1]),
                                vdupq_n_u8((uint8_t)radix));
    uint16x8_t fours =
        vmlaq_n_u16((uint16x8_t)pairs >> 8, (uint16x8_t)pairs & 0xFF, (uint16_t)(radix * radix));
    return vmlaq_n_u32((uint32x4_t)fours >> 16, (uint32x4_t)fours & 0xFFFF,
                       radix * radix * radix * radix);
}

HR_INLINE void store_int64s(int64_t *output, uint32x4_t values)
{
    vst1q_s64(output, (int64x2_t)vmovl_u32(vget_low_u32(values)));
    vst1q_s64(output + 2, (int64x2_t)vmovl_high_u32(values));
}

/* These three return a number for each cell, which is 0 if they could read it. */
HR_INLINE uint32x4_t four_int64s(group g, int64_t *output)
{
    store_int64s(output, value_of(g.digits, 10));
    return any_above(g.digits, 9);
}

HR_INLINE uint32x4_t four_hexadecimals(group g, int64_t *output)
{
    uint8x16_t digits[2];
    for (int half = 0; half < 2; half++) {
        /* 0x20 makes a letter small. The saturating sum keeps what is no letter above 15. */
        uint8x16_t letter = ((g.digits[half] ^ '0') | 0x20) - 'a';
        digits[half] = vbslq_u8(vcltq_u8(g.digits[half], vdupq_n_u8(10)), g.digits[half],
                                vqaddq_u8(letter, vdupq_n_u8(10)));
    }
    store_int64s(output, value_of(digits, 16));
    return any_above(digits, 15);
}

/* Drops the first of the `points`, and moves the digits before it up by one. A second point is
 * kept, and is no digit. Sets `*after` to all ones in the bytes after the first. */
HR_INLINE uint8x16_t close_point(uint8x16_t digits, uint8x16_t points, uint8x16_t *after)
{
    uint64x2_t marks = (uint64x2_t)points;
    /* OR with its negation sets all bits of a number from the lowest set one on. */
    *after = (uint8x16_t)((marks | -marks) << 8);
    uint8x16_t moved = vbslq_u8(*after, digits, (uint8x16_t)((uint64x2_t)digits << 8));
    return vbslq_u8((uint8x16_t)vtstq_u64(marks, marks), moved, digits);
}

/* For each of four cells, how many of its eight bytes are all ones. The others are zeros. */
HR_INLINE uint32x4_t count_bytes(const uint8x16_t masks[2])
{
    int8x16_t pairs = (int8x16_t)vpaddq_u8(masks[0], masks[1]);
    return (uint32x4_t)-vpaddlq_s16(vpaddlq_s8(pairs));
}

HR_INLINE uint32x4_t four_float32s(group g, float *output, uint8_t point)
{
    static const float powers[] = {1, 1e1f, 1e2f, 1e3f, 1e4f, 1e5f, 1e6f, 1e7f};
    uint8x16_t points[2], digits[2], after[2];
    for (int half = 0; half < 2; half++) {
        points[half] = vceqq_u8(g.digits[half], vdupq_n_u8(point ^ '0'));
        digits[half] = close_point(g.digits[half], points[half], &after[half]);
    }
    uint32x4_t value = value_of(digits, 10);
    /* The power of ten for n decimals lies in bytes 4 n to 4 n + 3 of the table. It and the value
     * are exact as float32, so their quotient is correctly rounded. */
    uint8x16_t indices = (uint8x16_t)(count_bytes(after) * 0x04040404 + 0x03020100);
    float32x4_t scales = (float32x4_t)vqtbl2q_u8(vld1q_u8_x2((const uint8_t *)powers), indices);
    uint32x4_t sizes = (uint32x4_t)(vcvtq_f32_u32(value) / scales);
    vst1q_f32(output, (float32x4_t)vsliq_n_u32(sizes, g.negative, 31));
    uint32x4_t lone_point = any_above(points, 0) & vceqq_u32(g.sizes, vdupq_n_u32(1));
    return any_above(digits, 9) | vcgtq_u32(value, vdupq_n_u32(HR_FLOAT32_WHOLE)) | lone_point;
}

typedef enum notation { INTEGER, FLOAT, HEXADECIMAL } notation;

/* Takes four cells or more. The last group overlaps the one before it. */
HR_INLINE uint64_t read_groups(notation kind, const uint8_t *text, const hr_span *spans,
                               size_t count, void *output, uint8_t point, bool empty_is_zero)
{
    uint32_t least = !empty_is_zero;
    uint64_t left = 0;
    for (size_t next = 0; next < count; next += 4) {
        size_t i = HR_MIN(next, count - 4);
        group g = load_group(text, spans + i, kind == FLOAT);
        uint32x4_t wrong = kind == FLOAT     ? four_float32s(g, (float *)output + i, point)
                           : kind == INTEGER ? four_int64s(g, (int64_t *)output + i)
                                             : four_hexadecimals(g, (int64_t *)output + i);
        wrong = vtstq_u32(wrong, wrong) | vcgtq_u32(g.sizes - least, vdupq_n_u32(8 - least));
        left |= (uint64_t)vaddvq_u32(wrong & (uint32x4_t){1, 2, 4, 8}) << i;
    }
    return left;
}

static uint64_t int64s(const uint8_t *text, const hr_span *spans, size_t count, void *output,
                       uint8_t point, bool empty_is_zero)
{
    if (count < 4) return hr_scan_c.int64s(text, spans, count, output, point, empty_is_zero);
    return read_groups(INTEGER, text, spans, count, output, point, empty_is_zero);
}

static uint64_t hexadecimals(const uint8_t *text, const hr_span *spans, size_t count, void *output,
                             uint8_t point, bool empty_is_zero)
{
    if (count < 4) return hr_scan_c.hexadecimals(text, spans, count, output, point, empty_is_zero);
    return read_groups(HEXADECIMAL, text, spans, count, output, point, empty_is_zero);
}

/* The exponent of each cell that ends like e-05, and all ones for it in `*present`. */
HR_INLINE int32x4_t exponents_of(const uint8_t *text, const hr_span *spans, uint32x4_t *present)
{
    uint32x4_t last = {0};
    for (int i = 0; i < 4; i++)
        last[i] = hr_load_le32(text + HR_MAX(spans[i].end, spans[i].begin + 4) - 4);
    /* Of the last four characters, two are the mark, in which 0x20 makes an E small, and two are
     * digits. */
    uint32x4_t mark = (last | 0x20) & 0xFFFF, digits = (last >> 16) ^ ('0' | '0' << 8);
    uint32x4_t minus = vceqq_u32(mark, vdupq_n_u32('e' | '-' << 8));
    *present = (minus | vceqq_u32(mark, vdupq_n_u32('e' | '+' << 8))) &
               vceqzq_u32((uint32x4_t)vqsubq_u8((uint8x16_t)digits, vdupq_n_u8(9)));
    int32x4_t size = (int32x4_t)(((digits & 0xFF) * 10 + (digits >> 8)) & *present);
    return vbslq_s32(minus, -size, size);
}

/* Sets eights[i] to characters 8 i to 8 i + 7 of four cells, XORed with '0', and 0 past `sizes`. */
HR_INLINE void load_long_cells(uint8x16_t eights[4][2], const uint8_t *text, const hr_span *spans,
                               uint32x4_t sizes)
{
    const uint8x16_t places = (uint8x16_t)vdupq_n_u64(0x0706050403020100);
    for (int half = 0; half < 2; half++) {
        uint8x16_t size = (uint8x16_t)spread(sizes * 0x01010101, half);
        for (int i = 0; i < 4; i++) {
            uint64x2_t a = (uint64x2_t)vld1q_u8(text + spans[2 * half].begin + i / 2 * 16);
            uint64x2_t b = (uint64x2_t)vld1q_u8(text + spans[2 * half + 1].begin + i / 2 * 16);
            uint8x16_t characters = (uint8x16_t)(i % 2 ? vzip2q_u64(a, b) : vzip1q_u64(a, b));
            eights[i][half] = (characters ^ '0') & vcltq_u8(places + (uint8_t)(8 * i), size);
        }
    }
}

HR_INLINE float64x2_t to_doubles(uint32x4_t values, int half)
{
    return vcvtq_f64_u64(half ? vmovl_high_u32(values) : vmovl_u32(vget_low_u32(values)));
}

/* Floats as pandas and NumPy write them: a point among the first 8 of up to 32 characters, and
 * perhaps an exponent. The first 16 give two bounds, which nearly always round to the same float32.
 * Returns a bit for each cell that it has read. */
HR_INLINE uint32_t four_long_floats(const uint8_t *text, const hr_span *spans, float *output,
                                    uint8_t point)
{
    uint32x4x2_t edges = vld2q_u32(&spans->begin);
    uint32x4_t scientific;
    int32x4_t exponents = exponents_of(text, spans, &scientific);
    uint32x4_t sizes = edges.val[1] - edges.val[0] - (scientific & 4);
    uint8x16_t eights[4][2], points[2], after[2], rest[2], greatest[2];
    load_long_cells(eights, text, spans, sizes);
    uint32x4_t initials = low_halves((uint64x2_t)eights[0][0], (uint64x2_t)eights[0][1]) & 0xFF;
    uint32x4_t negative = vceqq_u32(initials, vdupq_n_u32('-' ^ '0'));
    for (int half = 0; half < 2; half++) {
        uint8x16_t first = eights[0][half] & ~(uint8x16_t)(spread(negative, half) & 0xFF);
        points[half] = vceqq_u8(first, vdupq_n_u8(point ^ '0'));
        eights[0][half] = close_point(first, points[half], &after[half]);
        rest[half] = vmaxq_u8(eights[2][half], eights[3][half]);
        greatest[half] = vmaxq_u8(vmaxq_u8(eights[0][half], eights[1][half]), rest[half]);
    }
    /* The first 16 characters are read as one whole number, whose last 8 digits are decimals. */
    uint32x4_t power = (uint32x4_t)(exponents - 8 - HR_LEAST_POWER) - count_bytes(after);
    uint32x4_t valid = vceqzq_u32(any_above(greatest, 9)) & ~vceqzq_u32(any_above(points, 0)) &
                       vcleq_u32(sizes, vdupq_n_u32(32)) & vcgeq_u32(sizes, 2 - negative) &
                       vcleq_u32(power, vdupq_n_u32(HR_GREATEST_POWER - HR_LEAST_POWER));
    power &= valid;

    uint32x4_t upper = value_of(eights[0], 10), lower = value_of(eights[1], 10);
    uint32x4_t lower_rounded_up = lower + vminq_u32(any_above(rest, 0), vdupq_n_u32(1));
    float32x2_t below[2], above[2];
    for (int half = 0; half < 2; half++) {
        float64x2_t scale = {hr_powers_of_ten[power[2 * half]],
                             hr_powers_of_ten[power[2 * half + 1]]};
        float64x2_t leading = to_doubles(upper, half) * 1e8;
        /* The margin is more than the error of the power and of two products. */
        below[half] = vcvt_f32_f64((leading + to_doubles(lower, half)) * (scale * (1 - 0x1p-49)));
        above[half] =
            vcvt_f32_f64((leading + to_doubles(lower_rounded_up, half)) * (scale * (1 + 0x1p-49)));
    }
    float32x4_t low = vcombine_f32(below[0], below[1]), high = vcombine_f32(above[0], above[1]);
    uint32x4_t is_zero = vceqzq_u32(upper | lower_rounded_up);
    uint32x4_t read = valid & vceqq_f32(low, high) & vcltq_f32(low, vdupq_n_f32(FLT_MAX)) &
                      (vcgeq_f32(low, vdupq_n_f32(FLT_MIN)) | is_zero);
    float32x4_t values = (float32x4_t)vsliq_n_u32((uint32x4_t)low, negative, 31);
    vst1q_f32(output, vbslq_f32(read, values, vld1q_f32(output)));
    return vaddvq_u32(read & (uint32x4_t){1, 2, 4, 8});
}

static uint64_t float32s(const uint8_t *text, const hr_span *spans, size_t count, void *output,
                         uint8_t point, bool empty_is_zero)
{
    if (count < 4) return hr_scan_c.float32s(text, spans, count, output, point, empty_is_zero);
    uint64_t left = read_groups(FLOAT, text, spans, count, output, point, empty_is_zero);
    for (size_t next = 0; left && next < count; next += 4) {
        size_t i = HR_MIN(next, count - 4);
        if (left >> next & 15)
            left &= ~((uint64_t)four_long_floats(text, spans + i, (float *)output + i, point) << i);
    }
    return left;
}

const hr_scan hr_scan_neon = {cells, words, int64s, float32s, hexadecimals};
#endif
