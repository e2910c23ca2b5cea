/* From a PNG's filtered rows to the pixels of a window. */
#pragma once

#include "parsers/image/codecs/codec.h"
#include "parsers/image/png/chunks.h"

/* 1 for a grey image or a mask, and else 3. */
int hr_png_planes(const hr_png *png, bool mask);
/* Gives the render its window. `filtered` reaches to the window's last row, has valid filter types,
 * and lies between margins of HR_FILTERED_MARGIN. False when out of memory. */
bool hr_png_render(const hr_png *png, const uint8_t *filtered, const hr_decode_request *request,
                   hr_render *render);
/* The same for all samples of a window, which are of 8 or 16 bits. They go to `pixels` interleaved,
 * and in the host's order. */
bool hr_png_copy_window(const hr_png *png, const uint8_t *filtered,
                        const hr_decode_request *request, hr_rect window, uint8_t *pixels);
