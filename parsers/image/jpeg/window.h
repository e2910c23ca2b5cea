/* Decoding the MCUs of a window, and no others. */
#pragma once

#include "parsers/image/jpeg/scan.h"
#include "parsers/image/render/render.h"

/* Gives the render its window, on a grid of that factor. Declines, perhaps after some rows, if a
 * block is beyond HR_COLUMN_LIMIT. Wrong checkpoints give wrong pixels, and do no other harm. */
hr_jpeg_result hr_frame_render(hr_frame *frame, hr_jpeg_index index, int factor,
                               const hr_jpeg_kernels *kernels, hr_render *render, hr_arena *arena);
