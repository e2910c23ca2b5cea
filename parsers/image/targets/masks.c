#include "parsers/image/targets/masks.h"

#include "parsers/image/outlines/outlines.h"
#include "parsers/image/render/sampling.h"
#include "parsers/image/targets/points.h"
#include "parsers/tensor/convert.h"

#include <math.h>

#define FIXED_BITS HR_SLANT_BITS
#define FIXED_ONE ((int64_t)1 << FIXED_BITS)

size_t hr_masks_pixel_bytes(const hr_masks *masks)
{
    return masks->bands * hr_item_size(masks->dtype);
}

static int *new_map(int size, hr_arena *arena)
{
    return hr_arena_alloc(arena, (size_t)size * sizeof(int));
}

static bool show_source(hr_masks *masks, hr_size size, hr_arena *arena)
{
    /* No move changes a map in place, so both axes can share this one. */
    int longer = HR_MAX(size.width, size.height), *map = new_map(longer, arena);
    if (!map) return false;
    for (int i = 0; i < longer; i++) map[i] = i;
    masks->columns = masks->rows = map;
    masks->source = masks->size = size;
    masks->transposed = false;
    return true;
}

bool hr_masks_init(hr_masks *masks, size_t count, hr_size size, hr_arena *arena)
{
    masks->count = count;
    masks->patches = hr_arena_calloc(arena, count, sizeof *masks->patches);
    return masks->patches && show_source(masks, size, arena);
}

void hr_masks_keep(hr_masks *masks, const bool *kept)
{
    size_t count = 0;
    for (size_t i = 0; i < masks->count; i++)
        if (kept[i]) masks->patches[count++] = masks->patches[i];
    masks->count = count;
}

/* ---- From the source to pixels ---- */

static void fill_pixels(const hr_masks *masks, uint8_t *out, size_t count)
{
    uint8_t item[8];
    size_t item_size = hr_item_size(masks->dtype), size = count * hr_masks_pixel_bytes(masks);
    hr_store_number(masks->dtype, masks->fill, item);
    if (item_size == 1 || masks->fill == 0) {
        memset(out, masks->fill == 0 ? 0 : item[0], size);
        return;
    }
    if (size) memcpy(out, item, item_size);
    for (size_t done = item_size; done < size; done *= 2)
        memcpy(out + done, out, HR_MIN(done, size - done));
}

static bool paint_outline(hr_mask_patch *patch, hr_size size, hr_arena *arena)
{
    hr_outline_patch painted;
    if (!patch->is_outline) return true;
    if (hr_outline_paint(patch->outline, size, arena, &painted, NULL)) return false;
    *patch = (hr_mask_patch){.place = {painted.left, painted.top, painted.width, painted.height},
                             .pixels = painted.pixels};
    return true;
}

/* The part of an axis that shows the source from `low` on, for `length`. */
static void find_span(const int *map, int size, int low, int length, int *first, int *count)
{
    int start = 0, end = size;
    while (start < end && (map[start] < low || map[start] >= low + length)) start++;
    while (end > start && (map[end - 1] < low || map[end - 1] >= low + length)) end--;
    *first = start;
    *count = end - start;
}

static hr_rect turned_place(const hr_masks *masks, hr_rect place)
{
    return masks->transposed ? (hr_rect){place.y, place.x, place.height, place.width} : place;
}

/* Where a patch shows. If nowhere, this is zeroed. */
static hr_rect shown_rect(const hr_masks *masks, const hr_mask_patch *patch)
{
    hr_rect place = turned_place(masks, patch->place), shown;
    find_span(masks->columns, masks->size.width, place.x, place.width, &shown.x, &shown.width);
    find_span(masks->rows, masks->size.height, place.y, place.height, &shown.y, &shown.height);
    return shown.width && shown.height ? shown : (hr_rect){0};
}

/* `out` is the top left corner of `shown`. */
static void copy_patch(const hr_masks *masks, const hr_mask_patch *patch, hr_rect shown,
                       uint8_t *out, size_t stride)
{
    size_t bytes = hr_masks_pixel_bytes(masks);
    ptrdiff_t across = (ptrdiff_t)bytes, down = patch->place.width * across;
    masks->pick(&(hr_mask_pick){.out = out,
                                .stride = stride,
                                .width = shown.width,
                                .height = shown.height,
                                .columns = masks->columns + shown.x,
                                .rows = masks->rows + shown.y,
                                .pixels = patch->pixels,
                                .place = turned_place(masks, patch->place),
                                .right = masks->transposed ? down : across,
                                .down = masks->transposed ? across : down,
                                .pixel_bytes = bytes});
}

static size_t area_of(hr_size size)
{
    return (size_t)size.width * size.height;
}

static bool write_one(const hr_masks *masks, hr_mask_patch patch, bool fills, uint8_t *out,
                      hr_arena *arena)
{
    hr_arena mark = *arena;
    if (!paint_outline(&patch, masks->source, arena)) return false;
    size_t bytes = hr_masks_pixel_bytes(masks), stride = masks->size.width * bytes;
    hr_rect shown = shown_rect(masks, &patch);
    if (fills && (shown.width < masks->size.width || shown.height < masks->size.height))
        fill_pixels(masks, out, area_of(masks->size));
    copy_patch(masks, &patch, shown, out + shown.y * stride + shown.x * bytes, stride);
    hr_arena_rewind(arena, mark);
    return true;
}

bool hr_masks_write(const hr_masks *masks, uint8_t *out, hr_arena *arena)
{
    size_t plane = area_of(masks->size) * hr_masks_pixel_bytes(masks);
    for (size_t i = 0; i < masks->count; i++)
        if (!write_one(masks, masks->patches[i], true, out + i * plane, arena)) return false;
    return true;
}

bool hr_masks_flatten(hr_masks *masks, hr_arena *arena)
{
    uint8_t *pixels = hr_arena_alloc(arena, area_of(masks->size) * hr_masks_pixel_bytes(masks));
    if (!pixels) return false;
    for (size_t i = 0; i < masks->count; i++)
        if (!write_one(masks, masks->patches[i], i == 0, pixels, arena)) return false;
    masks->count = 1;
    masks->patches[0] =
        (hr_mask_patch){.place = {0, 0, masks->size.width, masks->size.height}, .pixels = pixels};
    return show_source(masks, masks->size, arena);
}

bool hr_masks_settle(hr_masks *masks, hr_arena *arena)
{
    size_t bytes = hr_masks_pixel_bytes(masks);
    for (hr_mask_patch *patch = masks->patches; patch < masks->patches + masks->count; patch++) {
        if (!paint_outline(patch, masks->source, arena)) return false;
        hr_rect shown = shown_rect(masks, patch);
        uint8_t *pixels = hr_arena_alloc(arena, (size_t)shown.width * shown.height * bytes);
        if (!pixels) return false;
        copy_patch(masks, patch, shown, pixels, shown.width * bytes);
        *patch = (hr_mask_patch){.place = shown, .pixels = pixels};
    }
    return show_source(masks, masks->size, arena);
}

/* ---- Moves ---- */

/* Place i takes what the old map has at the fixed-point place `start + i * step`. */
static int *remap(const int *old, int old_size, int size, int64_t start, int64_t step,
                  hr_arena *arena)
{
    int *map = new_map(size, arena);
    for (int i = 0; map && i < size; i++, start += step) {
        int64_t at = start >> FIXED_BITS;
        map[i] = at >= 0 && at < old_size ? old[at] : -1;
    }
    return map;
}

/* Frozen: Pillow adds the scale up, and that rounding decides the centres between two pixels. */
static int *resize_map(const int *old, int old_size, int size, hr_arena *arena)
{
    int *map = new_map(size, arena);
    double scale = (double)old_size / size, centre = scale * 0.5;
    for (int i = 0; map && i < size; i++) {
        map[i] = old[HR_MIN((int)centre, old_size - 1)];
        centre += scale;
    }
    return map;
}

/* For a move that keeps the axes apart. `axis` is 0 across, and 1 down. */
static int *move_map(const int *old, int old_size, int size, const hr_move *move, size_t axis,
                     hr_arena *arena)
{
    if (move->kind == HR_MOVE_RESIZE) return resize_map(old, old_size, size, arena);
    const double *m = move->kind == HR_MOVE_WARP ? move->backward : move->forward;
    double backward[6];
    memcpy(backward, m, sizeof backward);
    /* A flip is its own inverse. */
    if (move->kind == HR_MOVE_CROP) backward[3 * axis + 2] *= -1;
    hr_sampling sampling = hr_sampling_of(backward, move->size, true);
    if (axis == 0) return remap(old, old_size, size, sampling.x.first, sampling.x.by_column, arena);
    return remap(old, old_size, size, sampling.y.first, sampling.y.by_row, arena);
}

/* A rectangle around all that a warp can make of `place`, also with its rounded steps. */
static hr_rect warped_place(hr_rect place, const hr_move *move)
{
    if (!place.width) return place;
    int margin = 1 + (move->size.width + move->size.height) / (1 << HR_PILLOW_BITS);
    double box[4] = {place.x - margin, place.y - margin, place.x + place.width + margin,
                     place.y + place.height + margin};
    hr_box_move(box, move);
    hr_rect warped = {(int)box[0], (int)box[1], 0, 0};
    warped.width = (int)ceil(box[2]) - warped.x;
    warped.height = (int)ceil(box[3]) - warped.y;
    return warped.width && warped.height ? warped : (hr_rect){0};
}

/* `out` holds the fill already. */
HR_INLINE void warp_pixels(hr_mask_patch from, hr_sampling sampling, hr_rect to, uint8_t *out,
                           size_t bytes)
{
    int64_t x_step = sampling.x.by_column, y_step = sampling.y.by_column;
    for (int row = to.y; row < to.y + to.height; row++) {
        int64_t x = hr_coordinate_at(sampling.x, to.x, row) - from.place.x * FIXED_ONE;
        int64_t y = hr_coordinate_at(sampling.y, to.x, row) - from.place.y * FIXED_ONE;
        for (int i = 0; i < to.width; i++, x += x_step, y += y_step, out += bytes) {
            size_t left = (size_t)(x >> FIXED_BITS), top = (size_t)(y >> FIXED_BITS);
            if (left < (size_t)from.place.width && top < (size_t)from.place.height)
                memcpy(out, from.pixels + (top * from.place.width + left) * bytes, bytes);
        }
    }
}

static bool warp(hr_masks *masks, const hr_move *move, hr_arena *arena)
{
    if (!hr_masks_settle(masks, arena)) return false;
    hr_sampling sampling = hr_sampling_of(move->backward, move->size, true);
    size_t bytes = hr_masks_pixel_bytes(masks);
    for (hr_mask_patch *patch = masks->patches; patch < masks->patches + masks->count; patch++) {
        hr_rect place = warped_place(patch->place, move);
        size_t area = (size_t)place.width * place.height;
        uint8_t *pixels = hr_arena_alloc(arena, area * bytes);
        if (!pixels) return false;
        fill_pixels(masks, pixels, area);
        if (bytes == 1)
            warp_pixels(*patch, sampling, place, pixels, 1);
        else
            warp_pixels(*patch, sampling, place, pixels, bytes);
        *patch = (hr_mask_patch){.place = place, .pixels = pixels};
    }
    return show_source(masks, move->size, arena);
}

bool hr_masks_move(hr_masks *masks, const hr_move *move, hr_arena *arena)
{
    if (move->kind == HR_MOVE_WARP && (move->backward[1] != 0 || move->backward[3] != 0))
        return warp(masks, move, arena);
    int *columns = masks->columns, *rows = masks->rows;
    if (move->kind == HR_MOVE_TRANSPOSE) {
        masks->transposed = !masks->transposed;
        masks->columns = rows;
        masks->rows = columns;
    } else {
        masks->columns = move_map(columns, masks->size.width, move->size.width, move, 0, arena);
        masks->rows = move_map(rows, masks->size.height, move->size.height, move, 1, arena);
    }
    masks->size = move->size;
    return masks->columns && masks->rows;
}
