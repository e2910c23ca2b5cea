#include "parsers/image/jpeg/strips.h"

/* Kernels may read and write a vector past their lines. */
#define MARGIN 64

static int divide_up(int number, int divisor)
{
    return (number + divisor - 1) / divisor;
}

/* As libjpeg does it: when shrinking, chroma that is halved both ways is shrunk less instead. */
static void choose_sides(hr_strips *s, const hr_frame *frame, int factor)
{
    int across = frame->components[0].across, down = frame->components[0].down, side = 8 / factor;
    int chroma_side = factor > 1 && across == 2 && down == 2 ? 2 * side : side;
    s->planes[0] = (hr_plane){.side = side, .mcu_width = across * side, .mcu_height = down * side};
    s->planes[1] = s->planes[2] =
        (hr_plane){.side = chroma_side, .mcu_width = chroma_side, .mcu_height = chroma_side};
    s->halved_across = chroma_side < across * side;
    s->halved_down = chroma_side < down * side;
    s->chroma_width = divide_up(frame->width * chroma_side, 8 * across);
    s->chroma_height = divide_up(frame->height * chroma_side, 8 * down);
    s->smooth = side > 1 && (!s->halved_across || s->chroma_width > 2);
}

static void choose_mcus(hr_strips *s, const hr_frame *frame, int spacing)
{
    hr_rect w = s->render->window;
    int width = s->planes[0].mcu_width, height = s->planes[0].mcu_height;
    s->first_column = HR_MAX(w.x - s->halved_across, 0) / width / spacing * spacing;
    s->end_column = HR_MIN(divide_up(w.x + w.width + s->halved_across, width), frame->columns);
    s->complete_rows = s->first_row = HR_MAX(w.y - s->halved_down, 0) / height;
    s->end_row = HR_MIN(divide_up(w.y + w.height + s->halved_down, height), frame->rows);
    s->next_y = w.y;
    /* The rows that the lanes spread over, and a part of one at each end, and one for smoothing. */
    int columns = s->end_column - s->first_column;
    int spread = divide_up(HR_LANES * HR_MIN(spacing, columns), columns);
    s->ring_rows = HR_MIN(spread + 3, s->end_row - s->first_row);
}

bool hr_strips_init(hr_strips *s, const hr_frame *frame, int factor, int spacing,
                    const hr_jpeg_kernels *kernels, hr_render *render, hr_arena *arena)
{
    *s = (hr_strips){.kernels = kernels, .render = render};
    choose_sides(s, frame, factor);
    choose_mcus(s, frame, spacing);
    for (int c = 0; c < frame->component_count; c++) {
        hr_plane *plane = &s->planes[c];
        /* An odd number of cache lines spreads a block's rows over the cache's sets. */
        int width = (s->end_column - s->first_column) * plane->mcu_width;
        plane->stride = (size_t)(divide_up(MARGIN + width + 1, 64) | 1) * 64;
        uint8_t *ring =
            hr_arena_alloc(arena, plane->stride * plane->mcu_height * s->ring_rows + MARGIN);
        if (!ring) return false;
        plane->origin = ring + MARGIN;
    }
    for (int c = 0; c < 2 && (s->halved_across || s->halved_down); c++) {
        s->upsampled[c] = hr_arena_alloc(arena, render->window.width + 2 * MARGIN);
        if (!s->upsampled[c]) return false;
    }
    return true;
}

/* Sample `x` of row `y`, both counted from the image's corner. */
static uint8_t *sample_at(const hr_strips *s, const hr_plane *plane, int x, int y)
{
    unsigned ring_height = s->ring_rows * plane->mcu_height;
    return plane->origin + y % ring_height * plane->stride + x - s->first_column * plane->mcu_width;
}

/* Interpolation takes what lies beyond the image's sides to equal the samples at them. */
static void extend_chroma(const hr_strips *s, int row)
{
    for (int c = 1; c < 3; c++) {
        const hr_plane *plane = &s->planes[c];
        int left = s->first_column * plane->mcu_width;
        int width = HR_MIN(s->end_column * plane->mcu_width, s->chroma_width) - left;
        uint8_t *line = sample_at(s, plane, left, row * plane->mcu_height);
        for (int y = 0; y < plane->mcu_height; y++, line += plane->stride) {
            line[-1] = line[0];
            line[width] = line[width - 1];
        }
    }
}

static void blend_down(uint8_t *restrict out, const uint8_t *near, const uint8_t *far, int bias,
                       int count)
{
    for (int x = 0; x < count; x++) out[x] = (uint8_t)((3 * near[x] + far[x] + bias) >> 2);
}

/* Where the two rows of chroma that make a row of the window start, from their plane's origin. */
typedef struct chroma_offsets {
    ptrdiff_t near, far;
} chroma_offsets;

static chroma_offsets find_chroma(const hr_strips *s, int y)
{
    const hr_plane *plane = &s->planes[1];
    int x = s->render->window.x >> s->halved_across, near_y = y >> s->halved_down;
    ptrdiff_t near = sample_at(s, plane, x, near_y) - plane->origin;
    if (!s->halved_down || !s->smooth) return (chroma_offsets){near, near};
    int far_y = y % 2 ? HR_MIN(near_y + 1, s->chroma_height - 1) : HR_MAX(near_y - 1, 0);
    return (chroma_offsets){near, sample_at(s, plane, x, far_y) - plane->origin};
}

/* The window's piece of row `y`, with a sample for each pixel. */
static inline const uint8_t *chroma_row(const hr_strips *s, int c, int y, chroma_offsets at)
{
    hr_rect w = s->render->window;
    const uint8_t *near = s->planes[c].origin + at.near, *far = s->planes[c].origin + at.far;
    uint8_t *out = s->upsampled[c - 1];
    if (!s->halved_across) {
        if (far == near) return near;
        blend_down(out, near, far, 1 + y % 2, w.width);
        return out;
    }
    int count = (w.x + w.width + 1) / 2 - w.x / 2;
    /* The biases are libjpeg's, in sixteenths. It rounds even and odd pixels differently, so
     * that the errors cancel: by 1 and 2 quarters where only one axis is smoothed, and by 8 and
     * 7 sixteenths where both are. */
    hr_chroma_rows rows = {near, far, s->halved_down ? 8 : 4, s->halved_down ? 7 : 8};
    if (s->smooth)
        s->kernels->widen(out, rows, count);
    else
        for (int i = 0; i < count; i++) out[2 * i] = out[2 * i + 1] = near[i];
    return out + w.x % 2;
}

void hr_strips_flush(hr_strips *s, int row)
{
    hr_render *render = s->render;
    for (; s->complete_rows < row; s->complete_rows++)
        if (s->halved_across) extend_chroma(s, s->complete_rows);
    int end = render->window.y + render->window.height;
    if (row < s->end_row) end = HR_MIN(end, row * s->planes[0].mcu_height - s->halved_down);
    for (; s->next_y < end; s->next_y++) {
        const uint8_t *luma = sample_at(s, &s->planes[0], render->window.x, s->next_y);
        if (render->planes == 1) {
            memcpy(hr_render_row(render), luma, render->window.width);
        } else {
            chroma_offsets at = find_chroma(s, s->next_y);
            s->kernels->to_rgb(hr_render_row(render), render->pitch, luma,
                               chroma_row(s, 1, s->next_y, at), chroma_row(s, 2, s->next_y, at),
                               render->window.width);
        }
        hr_render_commit(render);
    }
}

int hr_strips_room(const hr_strips *s)
{
    return HR_MAX(s->next_y - s->halved_down, 0) / s->planes[0].mcu_height + s->ring_rows;
}
