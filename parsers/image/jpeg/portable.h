/* Plain C kernels that each tier compiles for its own instructions. */
#pragma once

#include "parsers/image/jpeg/kernels.h"

#include <stdlib.h>

/* A lane, part of the way through its block. */
typedef struct hr_lane_cursor {
    size_t position, k; /* k is the last coefficient so far */
    int16_t *column;
} hr_lane_cursor;

/* False once the block is whole. Its end writes 0 to the last coefficient. */
HR_INLINE bool hr_take_symbol(hr_lane_cursor *at, const hr_huffman *ac, uint64_t *bits)
{
    hr_signed_symbol symbol = hr_huffman_decode(ac, *bits);
    at->position += symbol & 0xFF;
    at->k += symbol >> 8 & 0xFF;
    at->column[(size_t)hr_zigzag[at->k] * HR_LANES] = hr_symbol_value(symbol, *bits);
    *bits <<= symbol & 63;
    return at->k < 63;
}

HR_INLINE bool hr_take_symbols(hr_lane_cursor *at, const hr_huffman *ac, const uint8_t *coded)
{
    uint64_t bits = hr_peek_bits(coded, at->position);
    size_t start = at->position;
    if (!hr_take_symbol(at, ac, &bits)) return false;
    /* Of the 57 bits, the second symbol may need 31. */
    return __builtin_expect(at->position - start > 57 - 31, 0) || hr_take_symbol(at, ac, &bits);
}

HR_INLINE void hr_leave_lane(hr_lanes *lanes, hr_lane_cursor at, const hr_blocks *blocks)
{
    lanes->positions[at.column - blocks->at[0]] = (uint32_t)at.position;
}

/* Takes so many lanes to the ends of their blocks. */
HR_INLINE void hr_finish_blocks(hr_lanes *lanes, const hr_lane_cursor *waiting, int count,
                                const hr_huffman *ac, const hr_blocks *blocks)
{
    const uint8_t *coded = lanes->coded;
    if (!count) return;
    hr_lane_cursor a = waiting[--count];
    /* Each symbol waits for the one before, so two lanes take turns. */
    while (count) {
        hr_lane_cursor b = waiting[--count];
        for (;;) {
            if (!hr_take_symbols(&a, ac, coded)) {
                hr_leave_lane(lanes, a, blocks);
                a = b;
                break;
            }
            if (!hr_take_symbols(&b, ac, coded)) {
                hr_leave_lane(lanes, b, blocks);
                break;
            }
        }
    }
    while (hr_take_symbols(&a, ac, coded)) continue;
    hr_leave_lane(lanes, a, blocks);
}

HR_INLINE void hr_decode_lanes(hr_lanes *lanes, const hr_component *component, int16_t *dc,
                               hr_blocks *blocks)
{
    const uint8_t *coded = lanes->coded;
    hr_lane_cursor waiting[HR_LANES];
    int count = 0;
    memset(blocks, 0, sizeof *blocks);
    for (uint32_t busy = lanes->busy; busy; busy &= busy - 1) {
        int lane = __builtin_ctz(busy);
        uint64_t bits = hr_peek_bits(coded, lanes->positions[lane]);
        hr_signed_symbol symbol = hr_huffman_decode(component->dc, bits);
        blocks->at[0][lane] = dc[lane] = (int16_t)(dc[lane] + hr_symbol_value(symbol, bits));
        waiting[count++] =
            (hr_lane_cursor){lanes->positions[lane] + (symbol & 0xFF), 0, &blocks->at[0][lane]};
    }
    hr_finish_blocks(lanes, waiting, count, component->ac, blocks);
}

HR_INLINE bool hr_dequantise(hr_blocks *blocks, const uint32_t *quantisers)
{
    uint16_t beyond = 0;
    for (int column = 0; column < 8; column++) {
        uint16_t sums[HR_LANES] = {0};
        for (int k = column; k < 64; k += 8) {
            uint16_t quantiser = (uint16_t)quantisers[k];
            for (int lane = 0; lane < HR_LANES; lane++) {
                int16_t value = (int16_t)(blocks->at[k][lane] * quantiser);
                uint16_t size = (uint16_t)abs(value);
                blocks->at[k][lane] = value;
                sums[lane] += HR_MIN(size, (uint16_t)(HR_COLUMN_LIMIT + 1));
            }
        }
        for (int lane = 0; lane < HR_LANES; lane++) beyond |= sums[lane] > HR_COLUMN_LIMIT;
    }
    return !beyond;
}

/* One dimension of libjpeg's accurate inverse DCTs, multiplied out. Outputs i and side - 1 - i are
 * the sum and the difference of an even and an odd part, with these weights of the inputs.
 *
 * In the first table, row i has 2^13 for input 0, and 2^13 sqrt(2) cos((2 i + 1) k pi / 16) for
 * input k. Some are 1 off from that, since they are sums of libjpeg's rounded factors. Frozen: with
 * these very numbers, and the shifts below, the pixels are libjpeg's. */
static const int16_t hr_weights_8[4][8] = {
    {8192, 11363, 10703, 9633, 8192, 6437, 4433, 2260},
    {8192, 9633, 4433, -2259, -8192, -11362, -10704, -6436},
    {8192, 6437, -4433, -11362, -8192, 2261, 10704, 9633},
    {8192, 2260, -10703, -6436, 8192, 9633, -4433, -11363},
};
static const int16_t hr_weights_4[2][8] = {
    {16384, 20995, 15137, 7373, 0, -4926, -6270, -4176},
    {16384, 8697, -15137, -17799, 0, 11893, 6270, -1730},
};
/* The first weight is 32768, which is taken as twice this. */
static const int16_t hr_weights_2[1][8] = {{16384, 29692, 0, -10426, 0, 6967, 0, -5906}};

/* Transforms eight values, `stride` apart, in place. The first `side` become the outputs. */
HR_INLINE void hr_inverse_pass(int16_t (*at)[HR_LANES], int stride, int side, int shift)
{
    const int16_t(*weights)[8] = side == 8 ? hr_weights_8 : side == 4 ? hr_weights_4 : hr_weights_2;
    for (int lane = 0; lane < HR_LANES; lane++) {
        int16_t in[8];
#pragma GCC unroll 8
        for (int k = 0; k < 8; k++) in[k] = at[k * stride][lane];
#pragma GCC unroll 4
        for (int i = 0; i < side / 2; i++) {
            const int16_t *w = weights[i];
            int even = in[0] * w[0] * (side == 2 ? 2 : 1) + in[2] * w[2] + in[4] * w[4] +
                       in[6] * w[6] + (1 << (shift - 1));
            int odd = in[1] * w[1] + in[3] * w[3] + in[5] * w[5] + in[7] * w[7];
            at[i * stride][lane] = (int16_t)((even + odd) >> shift);
            at[(side - 1 - i) * stride][lane] = (int16_t)((even - odd) >> shift);
        }
    }
}

HR_INLINE void hr_inverse_square(hr_blocks *blocks, int side, hr_block_targets targets)
{
    /* The first pass drops 11 of the weights' 13 bits, and so keeps 2 of fraction. The second
     * drops those, its own 13, and 3 for the transform's factor of 8: that is 18. The weights
     * for a side of 4 and of 2 have one and two bits more. */
    int extra_shift = side == 8 ? 0 : side == 4 ? 1 : 2;
    for (int x = 0; side > 1 && x < 8; x++)
        hr_inverse_pass(blocks->at + x, 8, side, 11 + extra_shift);
    for (int y = 0; y < side; y++) {
        int16_t(*row)[HR_LANES] = blocks->at + 8 * y;
        if (side > 1) hr_inverse_pass(row, 1, side, 18 + extra_shift);
        uint8_t pixels[HR_LANES * 8];
        for (int lane = 0; lane < HR_LANES; lane++) {
#pragma GCC unroll 8
            for (int x = 0; x < side; x++) {
                int16_t level =
                    (int16_t)((side > 1 ? row[x][lane] : (row[0][lane] + 4) >> 3) + 128);
                level = HR_MAX(level, 0);
                pixels[lane * side + x] = (uint8_t)HR_MIN(level, 255);
            }
        }
        uint8_t *line = targets.base + y * targets.stride;
        for (int lane = 0; lane < HR_LANES; lane++)
            memcpy(line + targets.offsets[lane], pixels + lane * side, side);
    }
}

HR_INLINE bool hr_inverse_dct(hr_blocks *blocks, const uint32_t *quantisers, int side,
                              hr_block_targets targets)
{
    if (!hr_dequantise(blocks, quantisers)) return false;
    switch (side) {
    case 8: hr_inverse_square(blocks, 8, targets); break;
    case 4: hr_inverse_square(blocks, 4, targets); break;
    case 2: hr_inverse_square(blocks, 2, targets); break;
    default: hr_inverse_square(blocks, 1, targets);
    }
    return true;
}
