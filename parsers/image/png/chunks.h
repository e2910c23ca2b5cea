/* The chunks of a PNG that has nothing unusual about it. */
#pragma once

#include "core/base/arena.h"
#include "core/base/bytes.h"

/* The bits of a colour type. */
enum { HR_PNG_INDEXED = 1, HR_PNG_COLOR = 2, HR_PNG_ALPHA = 4 };

typedef struct hr_png {
    int width, height;
    int depth; /* the bits of a sample */
    int color_type;
    int samples;   /* of a pixel, alpha included */
    size_t stride; /* the bytes of a filtered row, with its filter type */
    hr_bytes palette, exif;
    hr_bytes data_chunks; /* from the first IDAT to the end of the last */
    size_t data_size;     /* of their content */
} hr_png;

/* False if the file is interlaced, has an empty IDAT, or departs from the standard in a critical
 * chunk. Their checksums are compared unless the file `is_good`. */
bool hr_png_parse(hr_bytes file, bool is_good, hr_png *png);
/* Only what the header says, of any PNG. False if that is missing or damaged. */
bool hr_png_parse_header(hr_bytes file, hr_png *png);
/* The zlib stream, in one piece. Its `data` is NULL when out of memory. */
hr_bytes hr_png_join_data(const hr_png *png, hr_arena *arena);
