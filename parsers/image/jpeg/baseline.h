/* A decoder for ordinary, undamaged JPEGs, which gives libjpeg-turbo's pixels from a window's own
 * blocks. Both functions give HR_DROP for any other file, and set no message. */
#pragma once

#include "parsers/image/codecs/codec.h"
#include "parsers/image/jpeg/store.h"

/* Gives the render its window, on a grid of that factor. It may have given some rows at HR_DROP. */
hr_status hr_baseline_read(const hr_decode_request *request, int factor, hr_render *render);
/* Makes a file's index, in the arena. HR_DROP also if the file is too small to be worth one. */
hr_status hr_baseline_index(hr_bytes file, hr_cpu_flags cpu, hr_arena *arena, uint64_t *hash,
                            hr_seek_index *index);
