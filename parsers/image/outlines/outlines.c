/* Polygons and runs both say where each column goes from outside to inside and back. Those places
 * are marked in a patch, and each row is then XORed with the one above it, which fills all columns
 * at once. */
#include "parsers/image/outlines/outlines.h"

#include <math.h>

#define GRID HR_OUTLINE_GRID
/* A pixel's centre lies between this line of the grid and the next. */
#define CENTRE 2

typedef struct corner {
    int x, y; /* on the grid */
} corner;

typedef struct polygon {
    corner *corners;
    size_t count;
} polygon;

/* Right and bottom lie outside. */
typedef struct bounds {
    int left, top, right, bottom;
} bounds;

static hr_status damaged(hr_error *err)
{
    return hr_fail(err, HR_EDATA, "the outline of an object is damaged");
}

/* ---- Patches ---- */

static bool is_empty(bounds area)
{
    return area.left >= area.right || area.top >= area.bottom;
}

static bounds unite(bounds a, bounds b)
{
    if (is_empty(a) || is_empty(b)) return is_empty(a) ? b : a;
    return (bounds){HR_MIN(a.left, b.left), HR_MIN(a.top, b.top), HR_MAX(a.right, b.right),
                    HR_MAX(a.bottom, b.bottom)};
}

static bool start_patch(hr_outline_patch *patch, bounds area, hr_arena *arena)
{
    if (is_empty(area)) area = (bounds){0};
    int width = area.right - area.left, height = area.bottom - area.top;
    uint8_t *pixels = hr_arena_calloc(arena, (size_t)width, (size_t)height);
    *patch = (hr_outline_patch){area.left, area.top, width, height, pixels};
    return pixels != NULL;
}

static uint8_t *pixel_at(const hr_outline_patch *patch, int x, int y)
{
    return patch->pixels + (size_t)(y - patch->top) * (size_t)patch->width + (x - patch->left);
}

/* Column x changes from row y on. */
static void mark(const hr_outline_patch *patch, int x, int y)
{
    if (y < patch->top + patch->height) *pixel_at(patch, x, HR_MAX(y, patch->top)) ^= 1;
}

static void xor_row(uint8_t *restrict row, const uint8_t *restrict above, int width)
{
    for (int x = 0; x < width; x++) row[x] ^= above[x];
}

static void fill_down(const hr_outline_patch *patch)
{
    uint8_t *row = patch->pixels;
    for (int y = 1; y < patch->height; y++, row += patch->width)
        xor_row(row + patch->width, row, patch->width);
}

static void paint_row(uint8_t *restrict row, const uint8_t *restrict inside, int width,
                      uint8_t value)
{
    for (int x = 0; x < width; x++) {
        uint8_t all = (uint8_t)-inside[x];
        row[x] = (uint8_t)((row[x] & ~all) | (value & all));
    }
}

/* `onto` holds all of `patch`. */
static void paint_patch(const hr_outline_patch *onto, const hr_outline_patch *patch, uint8_t value)
{
    for (int y = patch->top; y < patch->top + patch->height; y++)
        paint_row(pixel_at(onto, patch->left, y), pixel_at(patch, patch->left, y), patch->width,
                  value);
}

/* ---- Polygons ---- */

/* The first pixel whose centre lies past that line of the grid, or else `most`. */
static int pixel_after(int line, int most)
{
    return line <= CENTRE ? 0 : HR_MIN((line - CENTRE + GRID - 1) / GRID, most);
}

/* pycocotools walks along an edge's longer axis a line at a time, and rounds the other coordinate
 * so. Only the steps that cross a column's centre matter, and only those are computed here. */
static int walk(int start, double slope, int steps)
{
    return (int)(start + slope * steps + 0.5);
}

static void mark_flat_edge(const hr_outline_patch *patch, corner from, corner to, int first,
                           int end)
{
    double slope = (double)(to.y - from.y) / (to.x - from.x);
    for (int x = first; x < end; x++) {
        int steps = x * GRID + CENTRE - from.x + (slope < 0);
        mark(patch, x, pixel_after(walk(from.y, slope, steps), INT32_MAX));
    }
}

static void mark_steep_edge(const hr_outline_patch *patch, corner from, corner to, int first,
                            int end)
{
    int length = to.y - from.y;
    double slope = (double)(to.x - from.x) / length, run = 1 / slope;
    bool rightward = to.x > from.x;
    for (int x = first; x < end; x++) {
        /* The last step before the centre is crossed. Rounding may put the estimate one off. */
        int line = x * GRID + CENTRE, steps = (int)((line + 0.5 - from.x) * run);
        while (steps > 0 && (walk(from.x, slope, steps) > line) == rightward) steps--;
        while (steps < length && (walk(from.x, slope, steps + 1) > line) != rightward) steps++;
        mark(patch, x, pixel_after(from.y + steps, INT32_MAX));
    }
}

static void mark_edge(const hr_outline_patch *patch, corner a, corner b)
{
    int right = patch->left + patch->width;
    int first = pixel_after(HR_MIN(a.x, b.x), right), end = pixel_after(HR_MAX(a.x, b.x), right);
    if (first == end) return;
    bool is_flat = HR_MAX(a.x - b.x, b.x - a.x) >= HR_MAX(a.y - b.y, b.y - a.y);
    bool backward = is_flat ? a.x > b.x : a.y > b.y;
    corner from = backward ? b : a, to = backward ? a : b;
    if (is_flat)
        mark_flat_edge(patch, from, to, first, end);
    else
        mark_steep_edge(patch, from, to, first, end);
}

static bounds bounds_of(polygon shape, hr_size size)
{
    corner least = {INT32_MAX / 2, INT32_MAX / 2}, most = {0, 0};
    for (size_t i = 0; i < shape.count; i++) {
        corner each = shape.corners[i];
        least = (corner){HR_MIN(least.x, each.x), HR_MIN(least.y, each.y)};
        most = (corner){HR_MAX(most.x, each.x), HR_MAX(most.y, each.y)};
    }
    return (bounds){pixel_after(least.x, size.width), pixel_after(least.y, size.height),
                    pixel_after(most.x, size.width), pixel_after(most.y, size.height)};
}

static bool paint_polygon(polygon shape, hr_size size, hr_arena *arena, hr_outline_patch *patch)
{
    if (!start_patch(patch, bounds_of(shape, size), arena)) return false;
    for (size_t i = 0; patch->width && i < shape.count; i++)
        mark_edge(patch, shape.corners[i ? i - 1 : shape.count - 1], shape.corners[i]);
    fill_down(patch);
    return true;
}

static bool read_step(const uint8_t **at, const uint8_t *end, int *coordinate)
{
    const int64_t most = (int64_t)HR_OUTLINE_REACH * GRID;
    uint64_t folded;
    if (!hr_read_varint(at, end, &folded) || folded > UINT32_MAX) return false;
    int64_t next = *coordinate + hr_outline_unfold(folded);
    if (next < -most || next > most) return false;
    *coordinate = (int)next;
    return true;
}

/* Takes the first polygon off `body`. Its corners have room for one in two bytes. */
static bool read_polygon(hr_bytes *body, polygon *shape)
{
    const uint8_t *at = body->data, *end = at + body->size;
    uint64_t count;
    if (!hr_read_varint(&at, end, &count) || count > body->size / 2) return false;
    corner last = {0, 0};
    for (shape->count = 0; shape->count < count; shape->corners[shape->count++] = last)
        if (!read_step(&at, end, &last.x) || !read_step(&at, end, &last.y)) return false;
    *body = (hr_bytes){at, (size_t)(end - at)};
    return true;
}

/* Parts may overlap, so each is filled apart before they are united. */
static hr_status paint_polygons(hr_bytes body, hr_size size, hr_arena *arena,
                                hr_outline_patch *patch, hr_error *err)
{
    polygon shape = {hr_arena_alloc(arena, body.size / 2 * sizeof(corner)), 0};
    if (!shape.corners) return hr_no_memory(err);
    bounds all = {0};
    size_t parts = 0;
    for (hr_bytes rest = body; rest.size; parts++) {
        if (!read_polygon(&rest, &shape)) return damaged(err);
        all = unite(all, bounds_of(shape, size));
    }
    if (parts == 1) return paint_polygon(shape, size, arena, patch) ? HR_OK : hr_no_memory(err);
    if (!start_patch(patch, all, arena)) return hr_no_memory(err);
    while (body.size && read_polygon(&body, &shape)) {
        hr_arena before = *arena;
        hr_outline_patch part;
        if (!paint_polygon(shape, size, arena, &part)) return hr_no_memory(err);
        paint_patch(patch, &part, 1);
        hr_arena_rewind(arena, before);
    }
    return HR_OK;
}

static hr_status paint_fractions(hr_bytes body, hr_size size, hr_arena *arena,
                                 hr_outline_patch *patch, hr_error *err)
{
    double place[2];
    size_t count = body.size / sizeof place;
    polygon shape = {hr_arena_alloc(arena, count * sizeof(corner)), count};
    if (!shape.corners) return hr_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        memcpy(place, body.data + i * sizeof place, sizeof place);
        double x = place[0] * size.width, y = place[1] * size.height;
        if (!(fabs(x) <= HR_OUTLINE_REACH && fabs(y) <= HR_OUTLINE_REACH)) return damaged(err);
        shape.corners[i] = (corner){hr_outline_snap(x), hr_outline_snap(y)};
    }
    return paint_polygon(shape, size, arena, patch) ? HR_OK : hr_no_memory(err);
}

/* ---- Runs ---- */

/* Gives the runs of 1 in pieces that each lie in one column. */
typedef struct run_reader {
    const uint8_t *at, *end;
    uint64_t height, pixels;
    uint64_t place, run_end;
} run_reader;

/* Runs that pass the last pixel are cut off. */
static bool next_piece(run_reader *runs, bounds *piece)
{
    while (runs->place == runs->run_end) {
        uint64_t zeros, ones;
        if (!hr_read_varint(&runs->at, runs->end, &zeros) ||
            !hr_read_varint(&runs->at, runs->end, &ones))
            return false;
        runs->place += HR_MIN(zeros, runs->pixels - runs->place);
        runs->run_end = runs->place + HR_MIN(ones, runs->pixels - runs->place);
    }
    uint64_t x = runs->place / runs->height, y = runs->place % runs->height;
    uint64_t length = HR_MIN(runs->run_end - runs->place, runs->height - y);
    runs->place += length;
    *piece = (bounds){(int)x, (int)y, (int)x + 1, (int)(y + length)};
    return true;
}

static hr_status paint_runs(hr_bytes body, hr_size size, hr_arena *arena, hr_outline_patch *patch,
                            hr_error *err)
{
    run_reader start = {.at = body.data, .end = body.data + body.size};
    uint64_t width;
    if (!hr_read_varint(&start.at, start.end, &start.height) ||
        !hr_read_varint(&start.at, start.end, &width))
        return damaged(err);
    if (start.height != (uint64_t)size.height || width != (uint64_t)size.width)
        return hr_fail(err, HR_EDATA, "an object's mask has another size than the image");
    start.pixels = start.height * width;
    bounds all = {0}, piece;
    for (run_reader runs = start; next_piece(&runs, &piece);) all = unite(all, piece);
    if (!start_patch(patch, all, arena)) return hr_no_memory(err);
    for (run_reader runs = start; next_piece(&runs, &piece);) {
        mark(patch, piece.left, piece.top);
        mark(patch, piece.left, piece.bottom);
    }
    fill_down(patch);
    return HR_OK;
}

hr_status hr_outline_paint(hr_outline outline, hr_size size, hr_arena *arena,
                           hr_outline_patch *patch, hr_error *err)
{
    *patch = (hr_outline_patch){0};
    switch (outline.kind) {
    case HR_OUTLINE_POLYGONS: return paint_polygons(outline.body, size, arena, patch, err);
    case HR_OUTLINE_FRACTIONS: return paint_fractions(outline.body, size, arena, patch, err);
    case HR_OUTLINE_RUNS: return paint_runs(outline.body, size, arena, patch, err);
    }
    return damaged(err);
}

hr_status hr_outlines_paint_classes(hr_bytes outlines, hr_size size, hr_arena *arena, uint8_t *mask,
                                    hr_error *err)
{
    memset(mask, 0, (size_t)size.width * (size_t)size.height);
    hr_outline_patch whole = {0, 0, size.width, size.height, mask};
    for (hr_outline outline; hr_outlines_next(&outlines, &outline);) {
        hr_arena before = *arena;
        hr_outline_patch patch;
        hr_status status = hr_outline_paint(outline, size, arena, &patch, err);
        if (status) return status;
        paint_patch(&whole, &patch, outline.value);
        hr_arena_rewind(arena, before);
    }
    return HR_OK;
}
