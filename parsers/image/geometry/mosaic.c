/* Four images meet at a random point of a canvas, which is then scaled and shifted. No canvas is
 * made: each image is resampled once, straight to the size and place that it ends up with. */
#include "core/step/partners.h"
#include "parsers/image/draws.h"
#include "parsers/image/geometry/collage.h"
#include "parsers/image/geometry/fill.h"
#include "parsers/image/geometry/sizes.h"

#include <math.h>

typedef struct mosaic_step {
    hr_image_step base;
    hr_ints size_option;
    double scale, translate;
    hr_fill fill;
    int interpolation;
    hr_size size;
    hr_partners partners;
} mosaic_step;

static const hr_option options[] = {
    HR_SIZE_OPTION(mosaic_step, "The side of the result, or [height, width]"),
    {.name = "scale",
     .help = "Images are fitted to the size, and then scaled by 1 - scale to 1 + scale",
     .type = HR_OPT_FLOAT,
     .offset = offsetof(mosaic_step, scale),
     .def = "0.5",
     .min = 0,
     .max = 1},
    {.name = "translate",
     .help = "The greatest shift, as a share of the size",
     .type = HR_OPT_FLOAT,
     .offset = offsetof(mosaic_step, translate),
     .def = "0.1",
     .min = 0,
     .max = 1},
    {.name = "p",
     .help = "The probability of four images; otherwise the sample's own is scaled and shifted",
     .type = HR_OPT_FLOAT,
     .offset = offsetof(mosaic_step, partners.chance),
     .def = "1",
     .min = 0,
     .max = 1},
    {.name = "until_epoch",
     .help = "From this epoch on, counted from 0, it is as with p=0; -1 for never",
     .type = HR_OPT_INT,
     .offset = offsetof(mosaic_step, partners.end_epoch),
     .def = "-1",
     .min = -1,
     .max = INT32_MAX},
    HR_FILL_OPTION(mosaic_step, "114"),
    HR_INTERPOLATION_OPTION(mosaic_step),
    {0},
};

/* What a sample has drawn, in pixels of the result. */
typedef struct layout {
    hr_size box; /* that each image is fitted into */
    int shift_x, shift_y;
    int meeting_x, meeting_y;
    hr_rect canvas; /* as far as it shows */
    hr_interpolation interpolation;
} layout;

typedef struct mosaic {
    hr_collage collage;
    const mosaic_step *step;
    hr_sample *samples[HR_COLLAGE_TILES]; /* its own first */
} mosaic;

static int draw_pixels(hr_rng *rng, double most)
{
    return (int)lround(hr_draw_between(rng, -most, most));
}

/* Frozen: the draws and their order. They are the same for one image as for four. */
static layout draw_layout(const mosaic_step *step, hr_rng *rng)
{
    hr_size size = step->size;
    double factor = hr_draw_between(rng, 1 - step->scale, 1 + step->scale);
    layout drawn = {.box = {HR_MAX((int)lround(size.width * factor), 1),
                            HR_MAX((int)lround(size.height * factor), 1)}};
    drawn.shift_x = draw_pixels(rng, step->translate * size.width);
    drawn.shift_y = draw_pixels(rng, step->translate * size.height);

    /* The canvas is two boxes wide and high, and the images meet within its middle half. */
    hr_size box = drawn.box;
    int middle_x = size.width / 2 + drawn.shift_x, middle_y = size.height / 2 + drawn.shift_y;
    hr_rect canvas = {middle_x - box.width, middle_y - box.height, 2 * box.width, 2 * box.height};
    drawn.canvas = hr_rect_overlap(canvas, (hr_rect){0, 0, size.width, size.height});
    drawn.meeting_x = middle_x + draw_pixels(rng, box.width / 2.0);
    drawn.meeting_y = middle_y + draw_pixels(rng, box.height / 2.0);
    drawn.interpolation = hr_draw_interpolation(step->interpolation, rng);
    return drawn;
}

static hr_status fit(hr_picture *picture, const layout *drawn, hr_size *size, hr_error *err)
{
    hr_size given = {hr_picture_width(picture), hr_picture_height(picture)};
    *size = hr_size_fitted(given, drawn->box);
    return hr_picture_resize(picture, size->width, size->height, drawn->interpolation, err);
}

static hr_status show_one(const mosaic_step *step, const layout *drawn, hr_picture *picture,
                          hr_error *err)
{
    hr_size size, whole = step->size;
    hr_status status = fit(picture, drawn, &size, err);
    if (status) return status;
    hr_rect window = {(size.width - whole.width) / 2 - drawn->shift_x,
                      (size.height - whole.height) / 2 - drawn->shift_y, whole.width, whole.height};
    return hr_picture_pad(picture, window, step->fill.levels, err);
}

/* Leaves the tile's picture cropped to what shows. */
static hr_status place_tile(hr_collage_tile *tile, int corner, const layout *drawn, hr_error *err)
{
    hr_size size;
    hr_status status = fit(&tile->picture, drawn, &size, err);
    if (status) return status;
    int left = drawn->meeting_x - (corner % 2 ? 0 : size.width);
    int top = drawn->meeting_y - (corner / 2 ? 0 : size.height);
    hr_rect place = hr_rect_overlap((hr_rect){left, top, size.width, size.height}, drawn->canvas);
    hr_picture_crop(&tile->picture,
                    (hr_rect){place.x - left, place.y - top, place.width, place.height});
    tile->place = place;
    return HR_OK;
}

static void blame(const hr_collage *collage, int tile, hr_error *err)
{
    const mosaic *self = (const mosaic *)collage;
    hr_partners_blame(&self->step->partners, self->samples[0], self->samples[tile], err);
}

static hr_status open_partner(const mosaic *self, int number, hr_picture *picture, hr_error *err)
{
    const hr_image_step *step = &self->step->base;
    hr_status status = hr_image_new_picture(step, self->samples[number], picture, err);
    /* In one arena, each tile is computed in the memory that the last has left in cache. */
    picture->arena = &self->samples[0]->scratch;
    return status ? status : hr_image_open_input(step, self->samples[number], picture, err);
}

/* The picture has the targets and the transform of the first tile. */
static hr_status join_targets(const mosaic *self, hr_picture *picture, hr_error *err)
{
    const hr_collage_tile *tiles = self->collage.tiles;
    hr_size size = self->step->size;
    hr_target_tile parts[HR_COLLAGE_TILES];
    for (int i = 0; i < HR_COLLAGE_TILES; i++)
        parts[i] = (hr_target_tile){tiles[i].picture.targets, tiles[i].place.x, tiles[i].place.y};
    hr_status status = HR_OK;
    if (self->step->base.carriage.count)
        status = hr_targets_join(picture->targets, parts, HR_COLLAGE_TILES, size, err);
    if (!status && picture->transform)
        hr_transform_crop(picture->transform, -parts[0].left, -parts[0].top, size);
    return status;
}

static hr_status show_four(mosaic *self, const layout *drawn, hr_picture *picture, hr_error *err)
{
    const mosaic_step *step = self->step;
    hr_collage *collage = &self->collage;
    hr_collage_init(collage, step->size, picture->channels);
    memcpy(collage->fill, step->fill.levels, sizeof collage->fill);
    collage->seam = drawn->meeting_y;
    collage->blame = blame;
    collage->tiles[0].picture = *picture;
    for (int i = 0; i < HR_COLLAGE_TILES; i++) {
        hr_collage_tile *tile = &collage->tiles[i];
        hr_status status = i ? open_partner(self, i, &tile->picture, err) : HR_OK;
        if (!status) status = place_tile(tile, i, drawn, err);
        if (status) {
            blame(collage, i, err);
            return status;
        }
    }
    hr_picture_show(picture, &collage->base);
    return join_targets(self, picture, err);
}

static hr_status change(const hr_image_step *base, hr_rng *rng, hr_picture *picture, hr_error *err)
{
    const mosaic_step *step = (const mosaic_step *)base;
    layout drawn = draw_layout(step, rng);
    mosaic *self = hr_arena_alloc(picture->arena, sizeof *self);
    if (!self) return hr_no_memory(err);
    self->step = step;
    self->samples[0] = picture->sample;
    int count;
    hr_status status =
        hr_partners_gather(&step->partners, picture->sample, self->samples + 1, &count, err);
    if (status) return status;
    return count ? show_four(self, &drawn, picture, err) : show_one(step, &drawn, picture, err);
}

static hr_status check_targets(const hr_carriage *carriage, const hr_binder *binder, hr_error *err)
{
    for (int i = 0; i < carriage->count; i++) {
        const hr_carried_field *carried = &carriage->fields[i];
        if (carried->follower.role != HR_KEYPOINTS || carried->output < 0) continue;
        const hr_field *field = hr_bind_field(binder, carried->output);
        if (field->rank != 3)
            return hr_fail(err, HR_EINVAL,
                           "cannot join the keypoints '%s' of several images; give follow "
                           "keypoint_shape, which makes them those of an object",
                           field->name);
    }
    return HR_OK;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    mosaic_step *step = state;
    step->base.change = change;
    step->base.moves_at_random = true;
    step->base.rng_id = step->partners.rng_id = hr_bind_rng_id(binder);
    step->partners.count = HR_COLLAGE_TILES - 1;
    hr_status status = hr_image_size_option(step->size_option, &step->size, err);
    if (!status) status = hr_image_bind_input(&step->base, binder, err);
    if (!status) status = hr_fill_bind(&step->fill, &step->base, err);
    if (status) return status;
    hr_image_bind_interpolation(&step->base, binder, &step->interpolation);
    status = hr_image_bind_output(&step->base, binder, step->size, err);
    return status ? status : check_targets(&step->base.carriage, binder, err);
}

static hr_partners *partners(void *state)
{
    return &((mosaic_step *)state)->partners;
}

const hr_parser hr_parser_mosaic = {
    .name = "mosaic",
    .help = "Joins an image and those of three random records into one, scaled and shifted",
    .options = options,
    .bind = bind,
    .partners = partners,
    HR_IMAGE_PARSER(mosaic_step),
};
