/* The decoder's loops. Plain C defines each one, and every tier gives the same bytes.
 *
 * A seek index makes the scan many independent streams, so 32 of them are decoded side by side, a
 * block of each at a time. A vector then holds one coefficient of 32 blocks. */
#pragma once

#include "core/base/cpu.h"
#include "parsers/image/jpeg/frame.h"

#define HR_LANES 32
/* While the sizes of the dequantised coefficients in each column of a block add up to no more than
 * this, nothing overflows 16 bits, and all of libjpeg-turbo's inverse DCTs agree. The first
 * pass multiplies by 11363 / 2^11 at most, so its results stay below 2^14, and two can be added. */
#define HR_COLUMN_LIMIT 2900

typedef struct hr_lanes {
    _Alignas(64) uint32_t positions[HR_LANES]; /* in bits */
    int16_t dc[3][HR_LANES];                   /* by component */
    const uint8_t *coded;
    uint32_t busy; /* a bit for each lane; the others have zeros for `dc`, and give zeros */
} hr_lanes;

typedef struct hr_blocks {
    _Alignas(64) int16_t at[64][HR_LANES]; /* row by row */
} hr_blocks;

/* Lane i's block goes to `base + offsets[i]`. */
typedef struct hr_block_targets {
    uint8_t *base;
    const uint32_t *offsets;
    size_t stride;
} hr_block_targets;

/* A row of chroma, and the one that weighs a quarter. Both have a sample before and after. */
typedef struct hr_chroma_rows {
    const uint8_t *near, *far;
    int even_bias, odd_bias;
} hr_chroma_rows;

struct hr_jpeg_kernels {
    hr_cpu_flags cpu;
    /* Copies bytes, without the zero after each 0xFF, up to a marker or the end. Returns where it
     * stopped. It may write 64 bytes further. */
    const uint8_t *(*unstuff)(uint8_t **out, const uint8_t *in, const uint8_t *end);
    /* Fills the form of the table that decode() needs. */
    void (*prepare)(hr_huffman *table);
    /* The next block of each lane. Invalid codes give arbitrary values. */
    void (*decode)(hr_lanes *lanes, const hr_component *component, int16_t *dc, hr_blocks *blocks);
    /* Dequantises and transforms into 8, 4, 2 or 1 pixels to a side, and spoils `blocks`. False,
     * with arbitrary pixels, beyond HR_COLUMN_LIMIT. */
    bool (*inverse_dct)(hr_blocks *blocks, const uint32_t *quantisers, int side,
                        hr_block_targets targets);
    /* These two may read and write 64 bytes past their lines. The first doubles `count` samples. */
    void (*widen)(uint8_t *out, hr_chroma_rows rows, size_t count);
    void (*to_rgb)(uint8_t *planes, size_t pitch, const uint8_t *y, const uint8_t *cb,
                   const uint8_t *cr, size_t count);
};

void hr_jpeg_kernels_init(hr_jpeg_kernels *kernels, hr_cpu_flags cpu);

/* For the tiers, each of which overwrites entries of the one below. */
void hr_jpeg_kernels_add_avx2(hr_jpeg_kernels *kernels);
void hr_jpeg_kernels_add_huffman_avx2(hr_jpeg_kernels *kernels);
void hr_jpeg_kernels_add_avx512(hr_jpeg_kernels *kernels);
void hr_jpeg_kernels_add_vbmi(hr_jpeg_kernels *kernels);
void hr_jpeg_kernels_add_neon(hr_jpeg_kernels *kernels);
const uint8_t *hr_unstuff(uint8_t **out, const uint8_t *in, const uint8_t *end);
