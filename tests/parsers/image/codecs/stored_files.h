/* Made-up TIFFs, GIFs and BMPs, and what must hold for any such file, good or bad. */
#pragma once

#include "core/base/buf.h"
#include "tests/parsers/image/codecs/windows.h"

typedef struct tiff_style {
    int width, height, bands, bits;
    int format, photometric, orientation; /* the values of their tags */
    int chunk_side;                       /* of a tile, or the rows of a strip */
    bool is_tiled, is_planar, is_deflated;
} tiff_style;

tiff_style draw_tiff_style(int longest_side, hr_rng *rng);
/* Its last chunk ends the file. */
hr_buf draw_tiff(tiff_style style, hr_rng *rng);
hr_buf draw_bmp(int longest_side, hr_rng *rng);
hr_buf draw_gif(int longest_side, hr_rng *rng);

/* As an image and as a mask, with and without `keep`: a window, in a first and in a later epoch,
 * must have the pixels and the verdict of the whole. Returns how one differs, or NULL. `*is_good`
 * says whether the file decodes as it is stored. */
const char *compare_stored_windows(hr_bytes file, hr_rng *rng, bool *is_good);
