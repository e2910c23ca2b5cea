/* Masks through moves, by nearest pixels. Moves along the axes only change which row and column of
 * the source each one shows, so a run of them costs one pass, to the bytes of a pass for each. */
#pragma once

#include "core/step/outlines.h"
#include "core/tensor/dtype.h"
#include "parsers/image/targets/pick.h"
#include "parsers/image/targets/transform.h"

/* A rectangle of the source, outside of which a mask has only its fill. */
typedef struct hr_mask_patch {
    hr_rect place;
    const uint8_t *pixels;
    /* If `is_outline`, this stands for both until they are needed. */
    bool is_outline;
    hr_outline outline;
} hr_mask_patch;

/* One mask of classes, or one mask for each object. */
typedef struct hr_masks {
    hr_mask_patch *patches;
    size_t count;
    hr_dtype dtype;
    size_t bands;
    double fill;
    hr_pick_fn *pick;

    hr_size source, size;
    bool transposed; /* `columns` then holds rows of the source, and `rows` columns */
    /* What each one shows, or -1 for the fill. They rise or fall, between those. */
    int *columns, *rows;
} hr_masks;

/* Makes room for `count` patches, which are left to the caller. All of these functions take their
 * memory from `arena`, and are false when there is none. */
bool hr_masks_init(hr_masks *masks, size_t count, hr_size size, hr_arena *arena);
bool hr_masks_move(hr_masks *masks, const hr_move *move, hr_arena *arena);
void hr_masks_keep(hr_masks *masks, const bool *kept);
/* Makes the masks their own source. */
bool hr_masks_settle(hr_masks *masks, hr_arena *arena);
/* Stores them one after the other. */
bool hr_masks_write(const hr_masks *masks, uint8_t *out, hr_arena *arena);
size_t hr_masks_pixel_bytes(const hr_masks *masks);
/* Paints all patches of settled masks, in their order, into one that covers all. */
bool hr_masks_flatten(hr_masks *masks, hr_arena *arena);
