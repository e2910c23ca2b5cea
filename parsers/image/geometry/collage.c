/* A source gives its rows from top to bottom, so neighbours cannot take turns. Each pair is
 * computed first, as planes of bytes, and its rows are then joined while they are still in cache.
 */
#include "parsers/image/geometry/collage.h"

#include <string.h>

/* What shows of a tile. */
typedef struct piece {
    hr_rect place;
    uint8_t *planes; /* [C,H,W] */
} piece;

hr_rect hr_rect_overlap(hr_rect a, hr_rect b)
{
    int x = HR_MAX(a.x, b.x), y = HR_MAX(a.y, b.y);
    int width = HR_MIN(a.x + a.width, b.x + b.width) - x;
    int height = HR_MIN(a.y + a.height, b.y + b.height) - y;
    return width > 0 && height > 0 ? (hr_rect){x, y, width, height} : (hr_rect){0};
}

static hr_status compute_piece(const hr_collage *collage, int tile, hr_rect window, piece *out,
                               hr_error *err)
{
    hr_picture picture = collage->tiles[tile].picture;
    hr_rect whole = collage->tiles[tile].place, place = hr_rect_overlap(whole, window);
    hr_rect part = {place.x - whole.x, place.y - whole.y, place.width, place.height};
    /* A pixel of padding costs least, and still has the source judged. */
    if (!place.width) part = (hr_rect){-1, -1, 1, 1};
    picture.transform = NULL;
    hr_picture_crop(&picture, part);
    size_t bytes = (size_t)part.width * part.height * picture.channels;
    *out = (piece){place, hr_arena_alloc(picture.arena, bytes)};
    if (!out->planes) return hr_no_memory(err);

    hr_arena mark = *picture.arena;
    hr_target target = {.data = out->planes, .channels = picture.channels, .planar = true};
    hr_status status = hr_picture_render(&picture, target, err);
    hr_arena_rewind(picture.arena, mark);
    if (status) collage->blame(collage, tile, err);
    return status;
}

static void join_line(uint8_t *line, hr_rect window, int y, int channel, const piece pair[2],
                      uint8_t fill)
{
    int done = 0;
    for (const piece *each = pair; each < pair + 2; each++) {
        hr_rect place = each->place;
        if (y < place.y || y >= place.y + place.height) continue;
        size_t row = (size_t)channel * place.height + (y - place.y);
        int start = place.x - window.x;
        if (start > done) memset(line + done, fill, start - done);
        memcpy(line + start, each->planes + row * place.width, place.width);
        done = start + place.width;
    }
    if (done < window.width) memset(line + done, fill, window.width - done);
}

static hr_status read_pair(const hr_collage *collage, int first, int top, int bottom,
                           hr_render *render, hr_error *err)
{
    hr_arena *arena = collage->tiles[first].picture.arena;
    hr_arena mark = *arena;
    piece pair[2];
    hr_status status = compute_piece(collage, first, render->window, &pair[0], err);
    if (!status) status = compute_piece(collage, first + 1, render->window, &pair[1], err);
    for (int y = top; !status && y < bottom; y++) {
        uint8_t *row = hr_render_row(render);
        for (int c = 0; c < render->planes; c++)
            join_line(row + c * render->pitch, render->window, y, c, pair, collage->fill[c]);
        hr_render_commit(render);
    }
    hr_arena_rewind(arena, mark);
    return status;
}

static hr_status read_collage(hr_image_source *source, int factor, hr_render *render, hr_error *err)
{
    (void)factor;
    const hr_collage *collage = (hr_collage *)source;
    int top = render->window.y, bottom = top + render->window.height;
    int seam = HR_MIN(HR_MAX(collage->seam, top), bottom);
    hr_status status = read_pair(collage, 0, top, seam, render, err);
    return status ? status : read_pair(collage, 2, seam, bottom, render, err);
}

void hr_collage_init(hr_collage *collage, hr_size size, int channels)
{
    collage->base = (hr_image_source){.width = size.width,
                                      .height = size.height,
                                      .planes = channels,
                                      .max_factor = 1,
                                      .read = read_collage};
}
