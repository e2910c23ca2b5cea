/* The shapes of an image's objects, as a source hands them on. They become pixels only once the
 * image's size is known, and only for the objects that still show (parsers/image/outlines/).
 *
 * The field is ragged int8, so that no step takes it for a file's bytes. Each object has a head,
 * and then a body of its kind. */
#pragma once

#include "core/base/bytes.h"

/* Polygons are filled on a grid so many times finer than the pixels, as pycocotools has it. */
#define HR_OUTLINE_GRID 5
/* No corner lies more pixels from the origin, which keeps that grid within an int. */
#define HR_OUTLINE_REACH (1 << 25)
/* The size of the body in 4 bytes, the kind, and the value. */
#define HR_OUTLINE_HEAD 6

typedef enum hr_outline_kind {
    /* For each polygon, the number of its corners, and then each corner's x and y on the grid, less
     * those of the corner before it. All are varints, and the differences are folded. */
    HR_OUTLINE_POLYGONS,
    /* One polygon: x and y of each corner as doubles, in fractions of the image's sides. */
    HR_OUTLINE_FRACTIONS,
    /* Varints: the height, the width, and the lengths of runs of 0 and of 1 in turn, which go down
     * each column. */
    HR_OUTLINE_RUNS
} hr_outline_kind;

typedef struct hr_outline {
    hr_outline_kind kind;
    uint8_t value; /* of its pixels in a mask of classes */
    hr_bytes body;
} hr_outline;

/* Takes the first object off `outlines`. False if there is none. */
static inline bool hr_outlines_next(hr_bytes *outlines, hr_outline *outline)
{
    if (outlines->size < HR_OUTLINE_HEAD) return false;
    const uint8_t *head = outlines->data;
    size_t size = hr_load_le32(head), rest = outlines->size - HR_OUTLINE_HEAD;
    if (size > rest) return false;
    *outline = (hr_outline){(hr_outline_kind)head[4], head[5], {head + HR_OUTLINE_HEAD, size}};
    *outlines = (hr_bytes){head + HR_OUTLINE_HEAD + size, rest - size};
    return true;
}

/* Returns the end of what it wrote. */
static inline uint8_t *hr_outline_write(uint8_t *at, hr_outline outline)
{
    hr_store_le32(at, (uint32_t)outline.body.size);
    at[4] = (uint8_t)outline.kind;
    at[5] = outline.value;
    if (outline.body.size) memcpy(at + HR_OUTLINE_HEAD, outline.body.data, outline.body.size);
    return at + HR_OUTLINE_HEAD + outline.body.size;
}

/* The grid's place for a coordinate within HR_OUTLINE_REACH. Below 0 it rounds up, which is
 * pycocotools' way. */
static inline int hr_outline_snap(double pixels)
{
    return (int)(HR_OUTLINE_GRID * pixels + 0.5);
}

/* Small numbers of either sign become small varints. */
static inline uint64_t hr_outline_fold(int64_t difference)
{
    return difference < 0 ? (uint64_t)-difference * 2 - 1 : (uint64_t)difference * 2;
}

static inline int64_t hr_outline_unfold(uint64_t folded)
{
    return folded & 1 ? -(int64_t)(folded >> 1) - 1 : (int64_t)(folded >> 1);
}
