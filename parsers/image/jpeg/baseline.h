/* A decoder for ordinary, undamaged JPEGs, which gives libjpeg-turbo's pixels from a window's own
 * blocks. It declines any other file. */
#pragma once

#include "parsers/image/jpeg/frame.h"
#include "parsers/image/jpeg/seeking.h"

/* Gives the render its window, on a grid of that factor. It may decline after some rows. */
hr_jpeg_result hr_baseline_read(const hr_decode_request *request, int factor, hr_render *render);
/* Makes a file's index, in the arena. It also declines a file that is too small to be worth one. */
hr_jpeg_result hr_baseline_index(hr_bytes file, hr_cpu_flags cpu, hr_arena *arena,
                                 hr_seek_entry *entry);
