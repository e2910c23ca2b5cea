#include "parsers/image/png/window.h"

#include "parsers/image/png/unfilter.h"

/* What becomes of the samples of an unfiltered row. */
typedef struct sample_map {
    int depth;
    bool has_levels;
    uint8_t levels[3][256]; /* by plane and sample */
} sample_map;

int hr_png_planes(const hr_png *png, bool mask)
{
    return png->color_type & HR_PNG_COLOR && !mask ? 3 : 1;
}

static void make_map(sample_map *map, const hr_png *png, bool mask)
{
    bool indexed = png->color_type & HR_PNG_INDEXED;
    map->depth = png->depth;
    map->has_levels = !mask && (indexed || png->depth < 8);
    if (!map->has_levels) return;
    /* An index beyond the palette is black. */
    memset(map->levels, 0, sizeof map->levels);
    if (indexed) {
        for (size_t i = 0; i < png->palette.size; i++)
            map->levels[i % 3][i / 3] = png->palette.data[i];
        return;
    }
    int white = (1 << png->depth) - 1;
    for (int level = 0; level <= white; level++)
        map->levels[0][level] = (uint8_t)(level * 255 / white);
}

static void unpack(uint8_t *out, const uint8_t *line, size_t depth, size_t first, size_t count)
{
    for (size_t i = 0, bit = first * depth; i < count; i++, bit += depth)
        out[i] = (uint8_t)(line[bit / 8] << bit % 8) >> (8 - depth);
}

static void deliver(const hr_png_band *band, int row, const sample_map *map, hr_render *render)
{
    size_t first = render->window.x, count = render->window.width;
    uint8_t *out = hr_render_row(render);
    for (int c = 0; c < band->planes; c++) {
        const uint8_t *line = hr_band_line(band, row, c);
        if (map->depth < 8)
            unpack(out, line, map->depth, first, count);
        else
            memcpy(out + c * render->pitch, line + first, count);
    }
    /* The first plane holds the samples, so it is replaced last. */
    for (int c = map->has_levels ? render->planes : 0; c--;) {
        uint8_t *plane = out + c * render->pitch;
        for (size_t x = 0; x < count; x++) plane[x] = map->levels[c][out[x]];
    }
    hr_render_commit(render);
}

/* The nearest row, from `row` upwards, that needs none above it. */
static int first_needed_row(const hr_png *png, const uint8_t *filtered, int row)
{
    while (row > 0 && filtered[row * png->stride] > HR_FILTER_SUB) row--;
    return row;
}

/* All of a band but its rows. Nothing right of the window is needed. */
static bool start_band(hr_png_band *band, const hr_png *png, int right, int rows, int planes,
                       hr_arena *arena)
{
    int sample_bytes = png->depth == 16 ? 2 : 1;
    *band = (hr_png_band){
        .stride = png->stride,
        .count = png->depth < 8 ? ((size_t)right * png->depth + 7) / 8 : (size_t)right,
        .pixel_bytes = png->samples * sample_bytes,
        .sample_bytes = sample_bytes,
        .planes = planes,
    };
    /* An odd number of cache lines spreads the rows over the cache's sets. */
    band->pitch = (band->count + 2 * (size_t)HR_LINE_MARGIN + 63) / 64 * 64 | 64;
    size_t row_bytes = band->planes * band->pitch;
    uint8_t *lines = hr_arena_alloc(arena, (HR_MIN(rows, HR_BAND_ROWS) + 2) * row_bytes);
    if (!lines) return false;
    memset(lines, 0, row_bytes);
    band->lines = lines + row_bytes + HR_LINE_MARGIN;
    return true;
}

/* Unfilters the band that starts at row `y`, after the one before it. */
static void next_band(hr_png_band *band, const uint8_t *filtered, int y, int bottom,
                      hr_unfilter_fn *unfilter)
{
    for (int c = 0; band->rows && c < band->planes; c++)
        memcpy(hr_band_line(band, -1, c), hr_band_line(band, band->rows - 1, c), band->count);
    band->filtered = filtered + y * band->stride;
    band->rows = HR_MIN(bottom - y, HR_BAND_ROWS);
    unfilter(band);
}

bool hr_png_render(const hr_png *png, const uint8_t *filtered, const hr_decode_request *request,
                   hr_render *render)
{
    hr_rect window = render->window;
    int top = first_needed_row(png, filtered, window.y), bottom = window.y + window.height;
    hr_png_band band;
    if (!start_band(&band, png, window.x + window.width, bottom - top, png->samples >= 3 ? 3 : 1,
                    request->arena))
        return false;
    sample_map map;
    make_map(&map, png, request->mask);
    hr_unfilter_fn *unfilter = hr_unfilter_for(request->cpu);
    for (int y = top; y < bottom; y += band.rows) {
        next_band(&band, filtered, y, bottom, unfilter);
        for (int row = HR_MAX(window.y - y, 0); row < band.rows; row++)
            deliver(&band, row, &map, render);
    }
    return true;
}

/* With `swap` 1, the two bytes of each sample change places. */
static void interleave(const hr_png_band *band, int row, hr_rect window, int swap, uint8_t *out)
{
    size_t step = band->pixel_bytes;
    for (int c = 0; c < band->planes; c++) {
        const uint8_t *line = hr_band_line(band, row, c) + window.x;
        uint8_t *first = out + ((band->first_byte + c) ^ swap);
        for (int x = 0; x < window.width; x++) first[x * step] = line[x];
    }
}

bool hr_png_copy_window(const hr_png *png, const uint8_t *filtered,
                        const hr_decode_request *request, hr_rect window, uint8_t *pixels)
{
    int top = first_needed_row(png, filtered, window.y), bottom = window.y + window.height;
    int pixel_bytes = png->samples * png->depth / 8;
    size_t stride = (size_t)window.width * pixel_bytes;
    hr_unfilter_fn *unfilter = hr_unfilter_for(request->cpu);
    /* The kernels take three bytes of a pixel or one, so there are several passes. */
    hr_png_band band;
    for (int done = 0; done < pixel_bytes; done += band.planes) {
        if (!start_band(&band, png, window.x + window.width, bottom - top,
                        pixel_bytes - done >= 3 ? 3 : 1, request->arena))
            return false;
        band.first_byte = done;
        band.sample_bytes = 1;
        for (int y = top; y < bottom; y += band.rows) {
            next_band(&band, filtered, y, bottom, unfilter);
            for (int row = HR_MAX(window.y - y, 0); row < band.rows; row++)
                interleave(&band, row, window, png->depth == 16,
                           pixels + (y + row - window.y) * stride);
        }
    }
    return true;
}
