/* Polygons and runs to pixels, which are those of pycocotools. */
#pragma once

#include "core/base/arena.h"
#include "core/step/outlines.h"
#include "parsers/image/render/size.h"

/* A rectangle of the image, outside of which the object has no pixel. It may be empty. */
typedef struct hr_outline_patch {
    int left, top, width, height;
    uint8_t *pixels; /* [height, width] of 0 and 1 */
} hr_outline_patch;

/* `size` is that of the image on which the outline was drawn. The pixels lie in `arena`. The
 * readers have checked their outlines, so only memory can be lacking. */
hr_status hr_outline_paint(hr_outline outline, hr_size size, hr_arena *arena,
                           hr_outline_patch *patch, hr_error *err);

/* Fills `mask`, [height, width], with 0 and then with each object's value in turn. It takes back
 * what it needed of `arena`. */
hr_status hr_outlines_paint_classes(hr_bytes outlines, hr_size size, hr_arena *arena, uint8_t *mask,
                                    hr_error *err);
