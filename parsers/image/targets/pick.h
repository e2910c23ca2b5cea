/* Copies chosen rows and columns of an image: the inner loop of nearest pixels. */
#pragma once

#include "core/base/cpu.h"
#include "parsers/image/render/render.h"

/* Pixel (x, y) of `out` is the one that lies `columns[x] - place.x` steps to the right in `pixels`,
 * and `rows[y] - place.y` steps down. That is always within `place`. */
typedef struct hr_mask_pick {
    uint8_t *out;
    size_t stride;
    int width, height;
    const int *columns, *rows; /* each only rises or only falls */
    const uint8_t *pixels;
    hr_rect place;
    ptrdiff_t right, down; /* in bytes */
    size_t pixel_bytes;
} hr_mask_pick;

typedef void hr_pick_fn(const hr_mask_pick *pick);

hr_pick_fn *hr_pick_for(hr_cpu_flags cpu);
/* Plain C defines it. */
hr_pick_fn hr_pick_c, hr_pick_avx2;
