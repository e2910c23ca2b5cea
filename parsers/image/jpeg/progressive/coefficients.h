/* The blocks of one row of MCUs while the scans add to them, and the way of a window's blocks from
 * there to pixels. Those wait in groups, across rows, so that each inverse DCT has all lanes full.
 */
#pragma once

#include "parsers/image/jpeg/progressive/entropy.h"
#include "parsers/image/jpeg/strips.h"

typedef struct hr_block_queue {
    hr_open_block *row; /* the row of MCUs, as one or two rows of blocks */
    int width;          /* of those */

    /* Private. The window's blocks are numbered row by row, and lie in a ring of groups. */
    int first_x, end_x;
    int opened, transformed;
    uint8_t *groups;
    size_t group_size;
    int group_count;
} hr_block_queue;

typedef struct hr_coefficients {
    hr_block_queue queues[3];     /* by component */
    int first_column, end_column; /* the open row's MCUs in the window; perhaps none */

    /* Private. */
    const hr_script *script;
    const hr_jpeg_kernels *kernels;
    const hr_entropy_kernels *entropy;
    hr_strips *strips;
} hr_coefficients;

/* The strips give the window, and are NULL if no pixels are wanted. False when out of memory. */
bool hr_coefficients_init(hr_coefficients *coefficients, const hr_script *script,
                          const hr_jpeg_kernels *kernels, const hr_entropy_kernels *entropy,
                          hr_strips *strips, hr_arena *arena);
/* Gives each queue empty blocks for a row of MCUs. The window's rows must all come, in order. */
void hr_coefficients_open_row(hr_coefficients *coefficients, int row);
/* After the last scan of that row. Renders what it can. False beyond HR_COLUMN_LIMIT. */
bool hr_coefficients_close_row(hr_coefficients *coefficients, int row);
