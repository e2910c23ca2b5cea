/* The decoder's kernels for NEON. Huffman codes stay with plain C, since NEON cannot gather. */
#include "core/base/arm/neon.h"
#include "parsers/image/jpeg/portable.h"

#if HR_ARM

/* The lanes that one vector holds. */
enum { WORDS = 8 };

static const uint8_t *unstuff(uint8_t **out, const uint8_t *in, const uint8_t *end)
{
    uint8_t *to = *out;
    while (end - in > 64) {
        uint8x16_t bytes[4], masks[4];
        for (int i = 0; i < 4; i++) bytes[i] = vld1q_u8(in + 16 * i);
        for (int i = 0; i < 4; i++) vst1q_u8(to + 16 * i, bytes[i]);
        if (vmaxvq_u8(vmaxq_u8(vmaxq_u8(bytes[0], bytes[1]), vmaxq_u8(bytes[2], bytes[3]))) <
            0xFF) {
            in += 64, to += 64;
            continue;
        }
        for (int i = 0; i < 4; i++) masks[i] = vceqq_u8(bytes[i], vdupq_n_u8(0xFF));
        size_t plain = hr_lowest_bit(hr_neon_bits(masks));
        in += plain, to += plain;
        if (in[1]) break;
        in += 2, to++;
    }
    *out = to;
    return hr_unstuff(out, in, end);
}

/* Half of the lanes times weight `k` of a row, in 32 bits. One register holds the whole row, but an
 * instruction can pick from it only by a literal, so these are macros. */
#define PRODUCT(values, row, k, high) \
    ((high) ? vmull_high_laneq_s16(values, row, k) : vmull_laneq_s16(vget_low_s16(values), row, k))
#define ADD_PRODUCT(sum, values, row, k, high)          \
    ((high) ? vmlal_high_laneq_s16(sum, values, row, k) \
            : vmlal_laneq_s16(sum, vget_low_s16(values), row, k))

/* One dimension of the transform for half of the lanes, as in hr_inverse_pass(). Outputs i and
 * side - 1 - i are the sum and the difference of even[i] and odd[i]. */
HR_INLINE void transform_half(int32x4_t even[4], int32x4_t odd[4], const int16x8_t in[8], int side,
                              bool high)
{
    const int16_t(*weights)[8] = side == 8 ? hr_weights_8 : side == 4 ? hr_weights_4 : hr_weights_2;
    if (side == 2) even[0] = PRODUCT(in[0] + in[0], vld1q_s16(weights[0]), 0, high);
    /* Inputs 0 and 4 have weights of one size, and within the limit their sum fits in 16 bits.
     * Even parts come in pairs, which differ in the signs of inputs 2 and 6. */
    for (int i = 0; i < side / 4; i++) {
        int16x8_t row = vld1q_s16(weights[i]);
        int16x8_t level = side == 4 ? in[0] : i ? in[0] - in[4] : in[0] + in[4];
        int32x4_t flat = PRODUCT(level, row, 0, high), curved = PRODUCT(in[2], row, 2, high);
        curved = ADD_PRODUCT(curved, in[6], row, 6, high);
        even[i] = flat + curved;
        even[side / 2 - 1 - i] = flat - curved;
    }
    for (int i = 0; i < side / 2; i++) {
        int16x8_t row = vld1q_s16(weights[i]);
        odd[i] = PRODUCT(in[1], row, 1, high);
        odd[i] = ADD_PRODUCT(odd[i], in[3], row, 3, high);
        odd[i] = ADD_PRODUCT(odd[i], in[5], row, 5, high);
        odd[i] = ADD_PRODUCT(odd[i], in[7], row, 7, high);
    }
}

/* hr_inverse_square() derives the shifts. They must be literals here. */
HR_INLINE int16x4_t round_first_pass(int32x4_t sums, int side)
{
    return side == 8   ? vrshrn_n_s32(sums, 11)
           : side == 4 ? vrshrn_n_s32(sums, 12)
                       : vrshrn_n_s32(sums, 13);
}

/* From the upper halves of the sums, so 16 bits are gone already. */
HR_INLINE int8x8_t round_second_pass(int16x8_t sums, int side)
{
    return side == 8   ? vqrshrn_n_s16(sums, 18 - 16)
           : side == 4 ? vqrshrn_n_s16(sums, 19 - 16)
                       : vqrshrn_n_s16(sums, 20 - 16);
}

#define DEQUANTISE(y) vmulq_laneq_u16(vld1q_u16((uint16_t *)top + 8 * (y)*HR_LANES), quantisers, y)

/* Returns the sum of the sizes of the coefficients. */
HR_INLINE uint16x8_t transform_column(int16_t *top, uint16x8_t quantisers, int side)
{
    uint16x8_t products[8] = {DEQUANTISE(0), DEQUANTISE(1), DEQUANTISE(2), DEQUANTISE(3),
                              DEQUANTISE(4), DEQUANTISE(5), DEQUANTISE(6), DEQUANTISE(7)};
    int16x8_t in[8];
    for (int y = 0; y < 8; y++) in[y] = (int16x8_t)products[y];
    uint16x8_t sum = (uint16x8_t)vabsq_s16(in[0]);
    for (int y = 1; y < 8; y++) sum = vqaddq_u16(sum, (uint16x8_t)vabsq_s16(in[y]));
    if (side == 1) {
        vst1q_s16(top, in[0]);
        return sum;
    }
    int32x4_t even[2][4], odd[2][4];
    for (int high = 0; high < 2; high++) transform_half(even[high], odd[high], in, side, high);
    for (int i = 0; i < side / 2; i++) {
        vst1q_s16(top + 8 * i * HR_LANES,
                  vcombine_s16(round_first_pass(even[0][i] + odd[0][i], side),
                               round_first_pass(even[1][i] + odd[1][i], side)));
        vst1q_s16(top + 8 * (side - 1 - i) * HR_LANES,
                  vcombine_s16(round_first_pass(even[0][i] - odd[0][i], side),
                               round_first_pass(even[1][i] - odd[1][i], side)));
    }
    return sum;
}

/* Sets levels[x] to pixel x of each lane, less the 128 that JPEG takes off. */
HR_INLINE void transform_row(int8x8_t levels[8], const int16_t *left, int side)
{
    int16x8_t in[8];
    for (int x = 0; x < 8; x++) in[x] = vld1q_s16(left + x * HR_LANES);
    if (side == 1) {
        levels[0] = levels[1] = vqrshrn_n_s16(in[0], 3);
        return;
    }
    int32x4_t even[2][4], odd[2][4];
    for (int high = 0; high < 2; high++) transform_half(even[high], odd[high], in, side, high);
    for (int i = 0; i < side / 2; i++) {
        levels[i] = round_second_pass(
            vaddhn_high_s32(vaddhn_s32(even[0][i], odd[0][i]), even[1][i], odd[1][i]), side);
        levels[side - 1 - i] = round_second_pass(
            vsubhn_high_s32(vsubhn_s32(even[0][i], odd[0][i]), even[1][i], odd[1][i]), side);
    }
}

/* Turns the levels into pixels, lane by lane. Interleaving the first half of all bytes with the
 * second moves the top bit of each byte's index to the bottom, so log2(side) rounds transpose. */
HR_INLINE void gather_pixels(uint8x16_t pixels[4], const int8x8_t levels[8], int side)
{
    int count = HR_MAX(side / 2, 1);
    for (int i = 0; i < count; i++)
        pixels[i] = (uint8x16_t)vcombine_s8(levels[2 * i], levels[2 * i + 1]) ^ 0x80;
    if (side == 2) pixels[0] = vzip1q_u8(pixels[0], vextq_u8(pixels[0], pixels[0], 8));
    for (int round = 0; side > 2 && 1 << round < side; round++) {
        uint8x16_t before[4];
        for (int i = 0; i < count; i++) before[i] = pixels[i];
        for (int i = 0; i < count / 2; i++) {
            pixels[2 * i] = vzip1q_u8(before[i], before[i + count / 2]);
            pixels[2 * i + 1] = vzip2q_u8(before[i], before[i + count / 2]);
        }
    }
}

HR_INLINE void store_lane(uint8_t *to, const uint8x16_t pixels[4], int lane, int side)
{
    uint8x16_t bytes = pixels[lane * side / 16];
    int at = lane % (16 / side);
    uint64_t word = side == 8   ? ((uint64x2_t)bytes)[at]
                    : side == 4 ? ((uint32x4_t)bytes)[at]
                    : side == 2 ? ((uint16x8_t)bytes)[at]
                                : bytes[at];
    memcpy(to, &word, (size_t)side);
}

HR_INLINE bool inverse_square(hr_blocks *blocks, const uint32_t *quantisers, int side,
                              hr_block_targets targets)
{
    uint16x8_t largest = {0};
    for (int x = 0; x < 8; x++) {
        uint16x8_t column = {0};
        for (int y = 0; y < 8; y++) column[y] = (uint16_t)quantisers[8 * y + x];
#pragma GCC unroll 1
        for (int lane = 0; lane < HR_LANES; lane += WORDS)
            largest = vmaxq_u16(largest, transform_column(&blocks->at[x][lane], column, side));
    }
    if (vmaxvq_u16(largest) > HR_COLUMN_LIMIT) return false;
    for (int first = 0; first < HR_LANES; first += WORDS) {
        uint8_t *lines[WORDS];
        for (int i = 0; i < WORDS; i++) lines[i] = targets.base + targets.offsets[first + i];
#pragma GCC unroll 1
        for (int y = 0; y < side; y++) {
            int8x8_t levels[8];
            uint8x16_t pixels[4];
            transform_row(levels, &blocks->at[8 * y][first], side);
            gather_pixels(pixels, levels, side);
            for (int i = 0; i < WORDS; i++)
                store_lane(lines[i] + y * targets.stride, pixels, i, side);
        }
    }
    return true;
}

static bool inverse_dct(hr_blocks *blocks, const uint32_t *quantisers, int side,
                        hr_block_targets targets)
{
    switch (side) {
    case 8: return inverse_square(blocks, quantisers, 8, targets);
    case 4: return inverse_square(blocks, quantisers, 4, targets);
    case 2: return inverse_square(blocks, quantisers, 2, targets);
    default: return inverse_square(blocks, quantisers, 1, targets);
    }
}

/* Three times the near row and once the far one, for eight samples from `at` on. All weights are 16
 * times as large as in plain C, so that a pixel comes out as the upper byte of its sum. */
HR_INLINE uint16x8_t blend_rows(hr_chroma_rows rows, size_t at)
{
    return vmlal_u8(vshll_n_u8(vld1_u8(rows.far + at), 4), vld1_u8(rows.near + at), vdup_n_u8(48));
}

static void widen(uint8_t *out, hr_chroma_rows rows, size_t count)
{
    uint16_t even_bias = (uint16_t)(16 * rows.even_bias), odd_bias = (uint16_t)(16 * rows.odd_bias);
    rows.near--, rows.far--;
    /* Each sample is blended once, and its neighbours are that vector moved along. */
    uint16x8_t blended[3] = {blend_rows(rows, 0)};
    for (size_t i = 0; i < count; i += 2 * WORDS, blended[0] = blended[2]) {
        for (size_t v = 1; v < 3; v++) blended[v] = blend_rows(rows, i + v * WORDS);
        for (size_t v = 0; v < 2; v++) {
            uint16x8_t middle = vextq_u16(blended[v], blended[v + 1], 1);
            uint16x8_t after = vextq_u16(blended[v], blended[v + 1], 2);
            uint16x8_t even = vmlaq_n_u16(blended[v] + even_bias, middle, 3);
            uint16x8_t odd = vmlaq_n_u16(after + odd_bias, middle, 3);
            vst1q_u8(out + 2 * i + 16 * v, vtrn2q_u8((uint8x16_t)even, (uint8x16_t)odd));
        }
    }
}

/* Eight pixels. The factors are those of convert() in kernels.c, halved, since these products round
 * at bit 15: green's are -22554 / 2 and -46802 / 2, and blue's is (116130 - 65536) / 2. Red's 26345
 * is odd, but 13173 gives the same for all 256 inputs, as the checks show. */
HR_INLINE void convert_half(uint8x8_t rgb[3], uint8x8_t y, int16x8_t blue, int16x8_t red)
{
    const int16x8_t factors = {-11277, -23401};
    int16x4_t green[2];
    for (int high = 0; high < 2; high++) {
        int32x4_t sum = PRODUCT(blue, factors, 0, high);
        green[high] = vrshrn_n_s32(ADD_PRODUCT(sum, red, factors, 1, high), 15);
    }
    int16x8_t changes[3] = {red + vqrdmulhq_n_s16(red, 13173), vcombine_s16(green[0], green[1]),
                            blue + vqrdmulhq_n_s16(blue, 25297)};
    for (int c = 0; c < 3; c++)
        rgb[c] = vqmovun_s16((int16x8_t)vaddw_u8((uint16x8_t)changes[c], y));
}

static void to_rgb(uint8_t *planes, size_t pitch, const uint8_t *y, const uint8_t *cb,
                   const uint8_t *cr, size_t count)
{
    const uint8x16_t centre = vdupq_n_u8(128);
    for (size_t i = 0; i < count; i += 16) {
        uint8x16_t luma = vld1q_u8(y + i), blue = vld1q_u8(cb + i), red = vld1q_u8(cr + i);
        uint8x8_t low[3], high[3];
        convert_half(low, vget_low_u8(luma),
                     (int16x8_t)vsubl_u8(vget_low_u8(blue), vget_low_u8(centre)),
                     (int16x8_t)vsubl_u8(vget_low_u8(red), vget_low_u8(centre)));
        convert_half(high, vget_high_u8(luma), (int16x8_t)vsubl_high_u8(blue, centre),
                     (int16x8_t)vsubl_high_u8(red, centre));
        for (int c = 0; c < 3; c++) vst1q_u8(planes + c * pitch + i, vcombine_u8(low[c], high[c]));
    }
}

void hr_jpeg_kernels_add_neon(hr_jpeg_kernels *kernels)
{
    kernels->unstuff = unstuff;
    kernels->inverse_dct = inverse_dct;
    kernels->widen = widen;
    kernels->to_rgb = to_rgb;
}
#endif
