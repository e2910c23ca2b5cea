/* An ordinary JPEG, taken apart: 8 bits, Huffman codes, one scan, and either grey, or YCbCr whose
 * chroma is whole or halved. An MCU is the blocks that cover one block of chroma. */
#pragma once

#include "core/base/arena.h"
#include "parsers/image/jpeg/huffman.h"

/* The most that one MCU can take, with what is read ahead. So many zeros follow the coded data.
 * Six blocks of 64 symbols, of 31 bits each, are 1,488 bytes. */
#define HR_MCU_BYTES 1600
/* Positions are counted in bits, and have 31 of them. */
#define HR_MAX_CODED_BYTES ((1 << 28) - 2 * HR_MCU_BYTES)

typedef struct hr_jpeg_kernels hr_jpeg_kernels;

typedef enum hr_jpeg_result {
    HR_JPEG_OK,
    HR_JPEG_DECLINED, /* the file is unusual or damaged, so libjpeg-turbo must judge it */
    HR_JPEG_NO_MEMORY,
} hr_jpeg_result;

typedef struct hr_component {
    int across, down; /* blocks in an MCU */
    const hr_huffman *dc, *ac;
    uint32_t quantisers[64]; /* row by row; each in both halves, for broadcasting */
} hr_component;

typedef struct hr_frame {
    int width, height;
    int columns, rows;    /* of MCUs */
    int restart_interval; /* in MCUs; 0 for none */
    int component_count, table_count;
    hr_component components[3];

    /* The scan, without stuffed bytes and markers. */
    const uint8_t *coded;
    uint32_t coded_bits;
    const uint32_t *interval_ends; /* in bits */

    hr_huffman tables[6];
} hr_frame;

/* The offset in a block, row by row, of each coefficient in the order of coding. Any number
 * that a symbol leads to beyond the last gives the last. */
extern const uint8_t hr_zigzag[HR_END_OF_BLOCK + 64];

/* Declines unless the file is ordinary, and such that libjpeg would read its headers alike. The
 * frame refers to the file. */
hr_jpeg_result hr_frame_open(hr_bytes file, const hr_jpeg_kernels *kernels, hr_arena *arena,
                             hr_frame **frame);
