/* Made-up PNGs of every kind. Any bytes are valid as filtered rows, so no encoder is needed. */
#pragma once

#include "core/base/buf.h"
#include "tests/parsers/image/photos.h"

typedef struct png_style {
    int width, height, depth, color_type;
} png_style;

png_style draw_png_style(int longest_side, hr_rng *rng);
/* Rows with one filter, or with all of them. */
hr_buf draw_filtered_rows(png_style style, hr_rng *rng);
/* A zlib stream, of any level and strategy, and often of several blocks. */
hr_buf draw_stream(hr_buf rows, hr_rng *rng);
/* A file around it, with any palette, chunking and ancillary chunks. */
hr_buf wrap_stream(png_style style, hr_buf stream, hr_rng *rng);
/* All of the above. */
hr_buf draw_png(png_style style, hr_rng *rng);

/* Mends the checksums of a changed file: zlib's, if ISA-L can inflate a lone IDAT, and those of the
 * chunks. */
void mend_png(uint8_t *file, size_t size);
