/* The seek index of one JPEG, and the pass over its codes that makes it. */
#pragma once

#include "parsers/image/jpeg/frame.h"

/* All that is needed to start decoding at an MCU. From the lowest bit: its position in 31 bits,
 * and each component's DC predictor in 11. Frozen: files store these. */
typedef uint64_t hr_checkpoint;

static inline uint32_t hr_checkpoint_position(hr_checkpoint point)
{
    return point & 0x7FFFFFFF;
}

static inline int16_t hr_checkpoint_dc(hr_checkpoint point, int component)
{
    return (int16_t)((int)(point >> (31 + 11 * component) & 0x7FF) - 1024);
}

/* Each row of MCUs is cut into runs of `spacing`, and each run has a checkpoint. */
typedef struct hr_jpeg_index {
    int spacing;
    size_t count;
    const hr_checkpoint *points;
} hr_jpeg_index;

static inline int hr_runs_in_row(const hr_frame *frame, int spacing)
{
    return (frame->columns - 1) / spacing + 1;
}

static inline size_t hr_checkpoint_count(const hr_frame *frame, int spacing)
{
    return (size_t)frame->rows * hr_runs_in_row(frame, spacing);
}

/* Writes all checkpoints. Declines unless every code is valid, every block is whole, and the data
 * ends where the blocks do. */
hr_jpeg_result hr_frame_scan(hr_frame *frame, const hr_jpeg_kernels *kernels, int spacing,
                             hr_checkpoint *points, hr_arena *arena);
