/* The inverse DCT, upsampling and colour conversion, at the width of vector that VECTOR_BITS gives.
 * Each tier's file includes this once. */
#pragma once

#include "parsers/image/jpeg/portable.h"
#include "parsers/image/render/x86/simd.h"

#if VECTOR_BITS == 512
typedef __m512i vector;
#define TARGET HR_TARGET_AVX512
#define V(operation) _mm512_##operation
#define WHOLE(operation) _mm512_##operation##_si512
#define LOAD_HALF hr_load256
#define EVERYWHERE _mm512_broadcast_i32x4
#else
typedef __m256i vector;
#define TARGET HR_TARGET_AVX2
#define V(operation) _mm256_##operation
#define WHOLE(operation) _mm256_##operation##_si256
#define LOAD_HALF hr_load128
#define EVERYWHERE _mm256_broadcastsi128_si256
#endif

#define WORDS (VECTOR_BITS / 16)

TARGET HR_INLINE vector load(const void *at)
{
    return WHOLE(loadu)(at);
}

TARGET HR_INLINE void store(void *at, vector value)
{
    WHOLE(storeu)(at, value);
}

TARGET HR_INLINE bool is_zero(vector value)
{
#if VECTOR_BITS == 512
    return !_mm512_test_epi16_mask(value, value);
#else
    return _mm256_testz_si256(value, value);
#endif
}

/* `pairs` holds two inputs side by side. */
TARGET HR_INLINE vector weigh(vector pairs, int first, int second)
{
    return V(madd_epi16)(pairs, V(set1_epi32)((int)((uint32_t)second << 16 | (uint16_t)first)));
}

TARGET HR_INLINE vector interleave(vector a, vector b, bool high)
{
    return high ? V(unpackhi_epi16)(a, b) : V(unpacklo_epi16)(a, b);
}

/* One dimension of the transform for half of the lanes, in 32 bits. */
TARGET HR_INLINE void transform_half(vector out[8], const vector in[8], bool high, int bias,
                                     int shift)
{
    vector in04 = interleave(in[0], in[4], high), in26 = interleave(in[2], in[6], high);
    vector in13 = interleave(in[1], in[3], high), in57 = interleave(in[5], in[7], high);
    vector even[4];
    for (int i = 0; i < 2; i++) {
        const int16_t *w = hr_weights_8[i];
        vector flat = V(add_epi32)(weigh(in04, w[0], w[4]), V(set1_epi32)(bias));
        vector curved = weigh(in26, w[2], w[6]);
        even[i] = V(add_epi32)(flat, curved);
        even[3 - i] = V(sub_epi32)(flat, curved);
    }
    for (int i = 0; i < 4; i++) {
        const int16_t *w = hr_weights_8[i];
        vector odd = V(add_epi32)(weigh(in13, w[1], w[3]), weigh(in57, w[5], w[7]));
        out[i] = V(srai_epi32)(V(add_epi32)(even[i], odd), shift);
        out[7 - i] = V(srai_epi32)(V(sub_epi32)(even[i], odd), shift);
    }
}

/* Returns the sum of the sizes of the coefficients. */
TARGET HR_INLINE vector transform_column(int16_t *top, const uint32_t *quantisers)
{
    vector in[8], low[8], high[8], sum = WHOLE(setzero)();
    for (int y = 0; y < 8; y++) {
        in[y] = V(mullo_epi16)(load(top + 8 * y * HR_LANES), V(set1_epi32)((int)quantisers[8 * y]));
        sum = V(adds_epu16)(sum, V(abs_epi16)(in[y]));
    }
    /* Sixteen blocks of chroma often have only zeros here. They are stored all the same, since a
     * quantiser of 0 may have made them. */
    if (VECTOR_BITS == 256 && is_zero(sum)) {
        for (int y = 0; y < 8; y++) store(top + 8 * y * HR_LANES, sum);
        return sum;
    }
    /* hr_inverse_square() derives the shifts. Each bias is half of what its shift drops. */
    transform_half(low, in, false, 1 << 10, 11);
    transform_half(high, in, true, 1 << 10, 11);
    for (int y = 0; y < 8; y++) store(top + 8 * y * HR_LANES, V(packs_epi32)(low[y], high[y]));
    return sum;
}

/* Four pixels of each lane, side by side. The packs leave them pixel by pixel, and the shuffle
 * transposes that, 4 by 4. */
TARGET HR_INLINE vector gather_pixels(const vector levels[4])
{
    vector bytes =
        V(packus_epi16)(V(packs_epi32)(levels[0], levels[1]), V(packs_epi32)(levels[2], levels[3]));
    vector order = EVERYWHERE(_mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
    return V(shuffle_epi8)(bytes, order);
}

/* Leaves the pixels of two lanes in every 16 bytes of the first four vectors. */
TARGET HR_INLINE void transform_row(int16_t *left)
{
    vector in[8], levels[8];
    for (int x = 0; x < 8; x++) in[x] = load(left + x * HR_LANES);
    for (int high = 0; high < 2; high++) {
        /* This bias also adds the 128 that JPEG takes off every level. */
        transform_half(levels, in, high, (128 << 18) + (1 << 17), 18);
        vector first = gather_pixels(levels), second = gather_pixels(levels + 4);
        store(left + 2 * high * HR_LANES, V(unpacklo_epi32)(first, second));
        store(left + (2 * high + 1) * HR_LANES, V(unpackhi_epi32)(first, second));
    }
}

/* Unpacks work within each 16 bytes, which hold eight lanes. So transform_row() left a lane's
 * pixels in vector lane % 8 / 2, in its 16 bytes number lane / 8, and in the half lane % 2 of
 * those. */
TARGET HR_INLINE void store_row(const hr_blocks *blocks, int y, hr_block_targets targets)
{
    uint8_t *line = targets.base + y * targets.stride;
#pragma GCC unroll 32
    for (int lane = 0; lane < HR_LANES; lane++)
        memcpy(line + targets.offsets[lane],
               &blocks->at[8 * y + lane % 8 / 2][lane / 8 * 8 + lane % 2 * 4], 8);
}

TARGET static bool inverse_dct(hr_blocks *blocks, const uint32_t *quantisers, int side,
                               hr_block_targets targets)
{
    if (side < 8) return hr_inverse_dct(blocks, quantisers, side, targets);
    vector largest = WHOLE(setzero)();
    for (int x = 0; x < 8; x++)
        for (int lane = 0; lane < HR_LANES; lane += WORDS)
            largest = V(max_epu16)(largest, transform_column(&blocks->at[x][lane], quantisers + x));
    /* Storing a row takes no vector unit, so it overlaps with the next row's arithmetic. */
    for (int y = 0; y <= 8; y++) {
        for (int lane = 0; y < 8 && lane < HR_LANES; lane += WORDS)
            transform_row(&blocks->at[8 * y][lane]);
        if (y) store_row(blocks, y - 1, targets);
    }
    vector excess = V(subs_epu16)(largest, V(set1_epi16)(HR_COLUMN_LIMIT));
    return is_zero(excess);
}

/* It multiplies bytes, since a compiler makes two instructions of tripling words. */
TARGET HR_INLINE vector blend_rows(const uint8_t *near, const uint8_t *far)
{
    vector tripled = V(maddubs_epi16)(V(cvtepu8_epi16)(LOAD_HALF(near)), V(set1_epi16)(3));
    return V(add_epi16)(tripled, V(cvtepu8_epi16)(LOAD_HALF(far)));
}

TARGET static void widen(uint8_t *out, hr_chroma_rows rows, size_t count)
{
    vector even_bias = V(set1_epi16)((short)rows.even_bias);
    vector odd_bias = V(set1_epi16)((short)rows.odd_bias);
    for (size_t i = 0; i < count; i += WORDS) {
        const uint8_t *near = rows.near + i, *far = rows.far + i;
        vector middle = V(mullo_epi16)(blend_rows(near, far), V(set1_epi16)(3));
        vector even = V(add_epi16)(V(add_epi16)(middle, even_bias), blend_rows(near - 1, far - 1));
        vector odd = V(add_epi16)(V(add_epi16)(middle, odd_bias), blend_rows(near + 1, far + 1));
        /* Both are divided by 16, and the odd pixel goes to the upper byte. */
        odd = WHOLE(and)(V(slli_epi16)(odd, 4), V(set1_epi16)(-256));
        store(out + 2 * i, WHOLE(or)(V(srli_epi16)(even, 4), odd));
    }
}

/* Half of the pixels, in 16 bits. The factors are those of convert() in kernels.c, halved, since
 * mulhrs rounds at bit 15: green's are -22554 / 2 and -46802 / 2, and blue's is (116130 - 65536)
 * / 2. Red's 26345 is odd, but 13173 gives the same for all 256 inputs, as the tests check. */
TARGET HR_INLINE void convert_half(vector rgb[3], vector y, vector blue, vector red)
{
    vector centre = V(set1_epi16)(128), half = V(set1_epi32)(1 << 14), green[2];
    blue = V(sub_epi16)(blue, centre);
    red = V(sub_epi16)(red, centre);
    for (int high = 0; high < 2; high++)
        green[high] = V(srai_epi32)(
            V(add_epi32)(weigh(interleave(blue, red, high), -11277, -23401), half), 15);
    rgb[0] = V(add_epi16)(V(add_epi16)(y, red), V(mulhrs_epi16)(red, V(set1_epi16)(13173)));
    rgb[1] = V(add_epi16)(y, V(packs_epi32)(green[0], green[1]));
    rgb[2] = V(add_epi16)(V(add_epi16)(y, blue), V(mulhrs_epi16)(blue, V(set1_epi16)(25297)));
}

TARGET static void to_rgb(uint8_t *planes, size_t pitch, const uint8_t *y, const uint8_t *cb,
                          const uint8_t *cr, size_t count)
{
    vector zero = WHOLE(setzero)(), low[3], high[3];
    for (size_t i = 0; i < count; i += sizeof(vector)) {
        vector luma = load(y + i), blue = load(cb + i), red = load(cr + i);
        convert_half(low, V(unpacklo_epi8)(luma, zero), V(unpacklo_epi8)(blue, zero),
                     V(unpacklo_epi8)(red, zero));
        convert_half(high, V(unpackhi_epi8)(luma, zero), V(unpackhi_epi8)(blue, zero),
                     V(unpackhi_epi8)(red, zero));
        for (int c = 0; c < 3; c++) store(planes + c * pitch + i, V(packus_epi16)(low[c], high[c]));
    }
}
