/* A source gives its rows from top to bottom, so neighbours cannot take turns. The smaller of each
 * pair is computed first, and held as planes of bytes. The other's rows are then joined with those
 * as they come, and go on through the render while they are in cache. */
#include "parsers/image/geometry/collage.h"

#include <string.h>

/* What shows of a tile. */
typedef struct piece {
    int tile;
    hr_rect place;
    const uint8_t *planes; /* of its row `top` */
    int top;
    size_t row_pitch, plane_pitch;
} piece;

/* The rows of the window that two neighbours lie in. */
typedef struct band {
    hr_row_taker taker;
    const hr_collage *collage;
    hr_render *render;
    piece pieces[2]; /* left and right */
    piece *passing;  /* the one that is not held, or NULL */
    int next;        /* the row to give the render */
    bool is_spoilt;  /* rows that it has given have come again, perhaps with other pixels */
} band;

hr_rect hr_rect_overlap(hr_rect a, hr_rect b)
{
    int x = HR_MAX(a.x, b.x), y = HR_MAX(a.y, b.y);
    int width = HR_MIN(a.x + a.width, b.x + b.width) - x;
    int height = HR_MIN(a.y + a.height, b.y + b.height) - y;
    return width > 0 && height > 0 ? (hr_rect){x, y, width, height} : (hr_rect){0};
}

static void join_line(const band *b, uint8_t *line, int channel)
{
    hr_rect window = b->render->window;
    uint8_t fill = b->collage->fill[channel];
    int done = 0;
    for (const piece *each = b->pieces; each < b->pieces + 2; each++) {
        hr_rect place = each->place;
        if (b->next < place.y || b->next >= place.y + place.height) continue;
        size_t at = channel * each->plane_pitch + (b->next - each->top) * each->row_pitch;
        int start = place.x - window.x;
        if (start > done) memset(line + done, fill, start - done);
        memcpy(line + start, each->planes + at, place.width);
        done = start + place.width;
    }
    if (done < window.width) memset(line + done, fill, window.width - done);
}

static void give_rows(band *b, int end)
{
    for (; b->next < end; b->next++) {
        uint8_t *row = hr_render_row(b->render);
        for (int c = 0; c < b->render->planes; c++) join_line(b, row + c * b->render->pitch, c);
        hr_render_commit(b->render);
    }
}

static void take_row(hr_row_taker *taker, int y, const uint8_t *planes, size_t pitch)
{
    band *b = (band *)taker;
    piece *passing = b->passing;
    passing->planes = planes;
    passing->plane_pitch = pitch;
    passing->top = passing->place.y + y;
    b->is_spoilt |= passing->top < b->next;
    give_rows(b, passing->top + 1);
}

static hr_status compute_piece(band *b, piece *p, hr_error *err)
{
    const hr_collage_tile *tile = &b->collage->tiles[p->tile];
    hr_picture picture = tile->picture;
    hr_rect part = {p->place.x - tile->place.x, p->place.y - tile->place.y, p->place.width,
                    p->place.height};
    /* A pixel of padding costs least, and still has the source judged. */
    if (!part.width) part = (hr_rect){-1, -1, 1, 1};
    picture.transform = NULL;
    hr_picture_crop(&picture, part);
    hr_target target = {.channels = picture.channels, .planar = true};
    if (p == b->passing) {
        target.taker = &b->taker;
    } else {
        p->top = p->place.y;
        p->row_pitch = part.width;
        p->plane_pitch = p->row_pitch * part.height;
        p->planes = target.data = hr_arena_alloc(picture.arena, p->plane_pitch * picture.channels);
        if (!target.data) return hr_no_memory(err);
    }
    hr_arena mark = *picture.arena;
    hr_status status = hr_picture_render(&picture, target, err);
    hr_arena_rewind(picture.arena, mark);
    if (status) b->collage->blame(b->collage, p->tile, err);
    return status;
}

static int64_t area_of(const piece *p)
{
    return (int64_t)p->place.width * p->place.height;
}

static bool comes_in_order(const hr_collage *collage, const piece *p)
{
    const hr_view *view = &collage->tiles[p->tile].picture.view;
    return area_of(p) && !view->upside_down && view->y.count == view->y.size &&
           view->x.count == view->x.size;
}

/* Gives the rows up to `end`, which have the tiles `first` and `first + 1`. */
static hr_status read_band(band *b, int first, int end, bool holds_both, hr_error *err)
{
    const hr_collage_tile *tiles = b->collage->tiles;
    for (int i = 0; i < 2; i++)
        b->pieces[i] = (piece){.tile = first + i,
                               .place = hr_rect_overlap(tiles[first + i].place, b->render->window)};
    int larger = area_of(&b->pieces[1]) > area_of(&b->pieces[0]);
    piece *last = &b->pieces[larger];
    b->passing = !holds_both && comes_in_order(b->collage, last) ? last : NULL;

    hr_arena *arena = tiles[first].picture.arena;
    hr_arena mark = *arena;
    hr_status status = compute_piece(b, &b->pieces[!larger], err);
    if (!status) status = compute_piece(b, last, err);
    if (!status) give_rows(b, end);
    hr_arena_rewind(arena, mark);
    return status;
}

static hr_status read_bands(band *b, bool holds_both, hr_error *err)
{
    hr_rect window = b->render->window;
    int end = window.y + window.height;
    b->next = window.y;
    hr_status status = read_band(b, 0, HR_MIN(b->collage->seam, end), holds_both, err);
    return status ? status : read_band(b, 2, end, holds_both, err);
}

static hr_status read_collage(hr_image_source *source, int factor, hr_render *render, hr_error *err)
{
    (void)factor;
    band b = {.taker = {take_row}, .collage = (hr_collage *)source, .render = render};
    hr_status status = read_bands(&b, false, err);
    if (status || !b.is_spoilt) return status;
    hr_render_rewind(render);
    return read_bands(&b, true, err);
}

void hr_collage_init(hr_collage *collage, hr_size size, int channels)
{
    collage->base = (hr_image_source){.width = size.width,
                                      .height = size.height,
                                      .planes = channels,
                                      .max_factor = 1,
                                      .read = read_collage};
}
