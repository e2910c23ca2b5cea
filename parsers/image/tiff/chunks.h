/* The pixels of a TIFF. A chunk is a strip or a tile, and holds all bands or one. */
#pragma once

#include "parsers/image/codecs/stored.h"
#include "parsers/image/tiff/libtiff.h"

typedef struct hr_tiff_layout {
    int chunk_width, chunk_height;
    int across, down; /* chunks of one plane */
    int planes;       /* 1, or one for each band */
    int bits;         /* of a sample */
    bool is_tiled;
    bool is_jpeg;
    bool is_ycbcr;
    int64_t chunk_row_bytes, bytes; /* decoded; of one row of a chunk, and of all chunks */
} hr_tiff_layout;

/* The most that the samples of one image may take. */
int64_t hr_tiff_most_bytes(const hr_decode_request *request);

/* The read() of a stored image with such a layout. */
hr_status hr_tiff_read(const hr_stored_image *image, const hr_decode_request *request,
                       hr_rect window, hr_raster *raster, hr_error *err);
