#include "parsers/image/targets/raw.h"

#include "parsers/image/outlines/outlines.h"
#include "parsers/image/targets/points.h"
#include "parsers/tensor/convert.h"

#include <inttypes.h>
#include <math.h>

/* Boxes do reach a little past their image, but not by its whole side. */
#define GREATEST_FRACTION 2
/* Far outside any image, and far within a float. */
#define GREATEST_COORDINATE 1e12
/* A few bytes of outline ask for a whole mask. This allows 800 objects on 3.5 megapixels. */
#define MASKS_PER_MAX_PIXELS 16

/* ---- Which way up ---- */

static hr_size upright_size(const hr_image_transform *image)
{
    hr_size size = image->stored;
    return image->orientation >= 5 ? (hr_size){size.height, size.width} : size;
}

static void turn(hr_image_transform *way, int orientation, bool upright)
{
    bool across = orientation == 2 || orientation == 3 || orientation == 6 || orientation == 7;
    bool down = orientation == 3 || orientation == 4 || orientation == 7 || orientation == 8;
    if (orientation >= 5 && upright) hr_transform_transpose(way);
    hr_transform_flip(way, across, down);
    if (orientation >= 5 && !upright) hr_transform_transpose(way);
}

/* The size may settle `*drawn_on`. */
static hr_status check_stated_size(const hr_value *stated, const hr_image_transform *image,
                                   hr_drawn_on *drawn_on, hr_error *err)
{
    int64_t sides[2];
    memcpy(sides, stated->data, sizeof sides);
    if (!sides[0] || !sides[1]) return HR_OK;
    hr_size upright = upright_size(image);
    bool fits_stored = sides[0] == image->stored.height && sides[1] == image->stored.width;
    bool fits_upright = sides[0] == upright.height && sides[1] == upright.width;
    if (!fits_stored && !fits_upright)
        return hr_fail(err, HR_EDATA,
                       "the image is %d x %d pixels, but its annotations are for one of %" PRId64
                       " x %" PRId64,
                       image->stored.width, image->stored.height, sides[1], sides[0]);
    if (fits_stored != fits_upright)
        *drawn_on = fits_stored ? HR_DRAWN_ON_STORED : HR_DRAWN_ON_UPRIGHT;
    return HR_OK;
}

hr_status hr_raw_frame_find(hr_raw_frame *frame, const hr_image_transform *image,
                            hr_drawn_on drawn_on, const hr_value *stated, hr_move_log *log,
                            hr_notes *notes, hr_error *err)
{
    hr_status status = stated ? check_stated_size(stated, image, &drawn_on, err) : HR_OK;
    if (status) return status;
    bool is_turned = image->m[0] != 1 || image->m[4] != 1, has_tag = image->orientation != 1;
    if (has_tag && drawn_on == HR_DRAWN_ON_DECODED)
        hr_note(notes,
                "a photo has an EXIF orientation, and its annotations are taken to be for the "
                "pixels that the decoder gives; drawn_on=stored or drawn_on=upright, on the reader "
                "or on follow, says which way up they were drawn");
    bool differs = has_tag && drawn_on == (is_turned ? HR_DRAWN_ON_STORED : HR_DRAWN_ON_UPRIGHT);
    frame->size = !differs ? image->output : is_turned ? image->stored : upright_size(image);
    frame->way = hr_transform_identity(frame->size);
    frame->way.log = log;
    log->count = 0;
    /* This clips. */
    hr_transform_crop(&frame->way, 0, 0, frame->size);
    if (differs) turn(&frame->way, image->orientation, is_turned);
    return HR_OK;
}

/* ---- Boxes and keypoints ---- */

static size_t count_numbers(const hr_followed *item)
{
    return item->value.size / hr_item_size(item->field->dtype);
}

static double number_at(const hr_followed *item, size_t index)
{
    hr_dtype dtype = item->field->dtype;
    const uint8_t *at = (const uint8_t *)item->value.data + index * hr_item_size(dtype);
    if (dtype != HR_FLOAT32) return hr_load_number(dtype, at);
    float number;
    memcpy(&number, at, sizeof number);
    return number;
}

static bool has_rows_of_four(const hr_followed *item)
{
    const hr_value *value = &item->value;
    if (item->field->rank == 2) return !value->shape[0] || value->shape[1] == 4;
    for (size_t i = 0; item->field->lod_levels > 1 && i < value->inner[0].count; i++)
        if (value->inner[0].items[i] != 4 * (int64_t)i) return false;
    return value->shape[0] % 4 == 0;
}

static hr_status check_box(const hr_followed *item, size_t index, const double corners[4],
                           hr_error *err)
{
    const char *fault = NULL;
    for (int c = 0; c < 4 && !fault; c++) {
        if (!(fabs(corners[c]) < GREATEST_COORDINATE))
            fault = "which is no place in an image";
        else if (item->follower->in_fractions && corners[c] > GREATEST_FRACTION)
            fault = "which are no fractions of the image's sides";
    }
    if (!fault && (corners[2] < corners[0] || corners[3] < corners[1]))
        fault = "so it ends before it starts; box_format says what the four numbers mean";
    if (!fault) return HR_OK;
    return hr_fail(err, HR_EDATA, "box %zu of '%s' is [%g, %g, %g, %g], %s", index,
                   item->field->name, number_at(item, 4 * index), number_at(item, 4 * index + 1),
                   number_at(item, 4 * index + 2), number_at(item, 4 * index + 3), fault);
}

hr_status hr_take_boxes(hr_followed *item, hr_size size, hr_notes *notes, hr_arena *arena,
                        hr_error *err)
{
    const hr_follower *follower = item->follower;
    if (!has_rows_of_four(item))
        return hr_fail(err, HR_EDATA, "'%s' does not have four numbers for each box",
                       item->field->name);
    size_t count = count_numbers(item) / 4;
    float *boxes = hr_arena_calloc(arena, count, sizeof(float[4]));
    if (!boxes) return hr_no_memory(err);
    bool seem_fractions = false;
    for (size_t i = 0; i < count; i++) {
        double box[4];
        for (size_t c = 0; c < 4; c++) box[c] = number_at(item, 4 * i + c);
        hr_box_to_corners(follower->raw_format, box);
        hr_status status = check_box(item, i, box, err);
        if (status) return status;
        for (int c = 0; follower->in_fractions && c < 4; c++)
            box[c] *= c % 2 ? size.height : size.width;
        seem_fractions |= box[2] > box[0] && box[2] < 1 && box[3] < 1 && box[0] >= 0;
        hr_box_from_corners(follower->box_format, box);
        for (size_t c = 0; c < 4; c++) boxes[4 * i + c] = (float)box[c];
    }
    if (seem_fractions && !follower->in_fractions)
        hr_note(notes,
                "a box of '%s' lies within its image's first pixel, and is dropped; if boxes are "
                "fractions of the image's sides, put follow(boxes=%s, fractions=true) after the "
                "decoder, and where a format makes them follow, unfollow(%s) before it",
                item->field->name, item->field->name, item->field->name);
    item->value =
        (hr_value){.data = boxes, .size = count * sizeof(float[4]), .shape = {(int64_t)count, 4}};
    return HR_OK;
}

/* Sets `shape` to that of the result, and `*given` to how many numbers each point has. */
static hr_status shape_keypoints(const hr_followed *item, int64_t shape[HR_MAX_RANK],
                                 int64_t *given, hr_error *err)
{
    hr_ints flat = item->follower->raw_shape;
    int64_t numbers = (int64_t)count_numbers(item);
    int last = flat.count ? 2 : item->field->rank - 1;
    if (flat.count) {
        int64_t per_object = flat.items[0] * flat.items[1];
        if (numbers % per_object)
            return hr_fail(err, HR_EDATA,
                           "'%s' has %" PRId64 " numbers, but keypoint_shape gives each object "
                           "%" PRId64,
                           item->field->name, numbers, per_object);
        memcpy(shape, (int64_t[3]){numbers / per_object, flat.items[0], flat.items[1]},
               sizeof(int64_t[3]));
    } else {
        memcpy(shape, item->value.shape, sizeof item->value.shape);
    }
    *given = numbers ? shape[last] : 3;
    shape[last] = 3;
    if (*given != 2 && *given != 3)
        return hr_fail(err, HR_EDATA, "a keypoint of '%s' has %" PRId64 " numbers, not 2 or 3",
                       item->field->name, *given);
    return HR_OK;
}

hr_status hr_take_keypoints(hr_followed *item, hr_size size, hr_arena *arena, hr_error *err)
{
    hr_value taken = {0};
    int64_t given;
    hr_status status = shape_keypoints(item, taken.shape, &given, err);
    if (status) return status;
    size_t count = count_numbers(item) / (size_t)given;
    float *points = hr_arena_calloc(arena, count, sizeof(float[3]));
    if (!points) return hr_no_memory(err);
    hr_size unit = item->follower->in_fractions ? size : (hr_size){1, 1};
    for (size_t i = 0, at = 0; i < count; i++, at += (size_t)given) {
        double x = number_at(item, at) * unit.width, y = number_at(item, at + 1) * unit.height;
        double visibility = given == 3 ? number_at(item, at + 2) : 1;
        /* A table may have NaN for a point that was not marked. */
        if (!(fabs(x) + fabs(y) + fabs(visibility) < GREATEST_COORDINATE)) continue;
        memcpy(points + 3 * i, (float[3]){(float)x, (float)y, (float)visibility}, sizeof(float[3]));
    }
    taken.data = points;
    taken.size = count * sizeof(float[3]);
    item->value = taken;
    return HR_OK;
}

/* ---- Masks ---- */

static hr_status take_outlines(hr_followed *item, hr_size size, int64_t max_pixels, hr_arena *arena,
                               hr_error *err)
{
    hr_masks *masks = &item->masks;
    hr_bytes outlines = {item->value.data, item->value.size};
    if (item->follower->role == HR_CLASS_MASK) {
        uint8_t *pixels = hr_arena_alloc(arena, (size_t)size.width * size.height);
        if (!pixels || !hr_masks_init(masks, 1, size, arena)) return hr_no_memory(err);
        *masks->patches =
            (hr_mask_patch){.place = {0, 0, size.width, size.height}, .pixels = pixels};
        return hr_outlines_paint_classes(outlines, size, arena, pixels, err);
    }
    size_t count = 0;
    hr_outline outline;
    for (hr_bytes rest = outlines; hr_outlines_next(&rest, &outline);) count++;
    if ((double)count * size.width * size.height > MASKS_PER_MAX_PIXELS * (double)max_pixels)
        return hr_fail(err, HR_EDATA,
                       "%zu masks of %d x %d pixels are more than %d times max_pixels (%" PRId64
                       ")",
                       count, size.width, size.height, MASKS_PER_MAX_PIXELS, max_pixels);
    if (!hr_masks_init(masks, count, size, arena)) return hr_no_memory(err);
    for (size_t i = 0; hr_outlines_next(&outlines, &outline); i++)
        masks->patches[i] = (hr_mask_patch){.is_outline = true, .outline = outline};
    return HR_OK;
}

hr_status hr_take_masks(hr_followed *item, hr_size size, const hr_settings *settings,
                        hr_arena *arena, hr_error *err)
{
    hr_masks *masks = &item->masks;
    *masks = (hr_masks){.dtype = HR_UINT8,
                        .bands = 1,
                        .fill = item->follower->fill,
                        .pick = hr_pick_for(settings->cpu)};
    if (item->follower->is_outlines)
        return take_outlines(item, size, settings->max_pixels, arena, err);

    bool of_objects = item->follower->role == HR_OBJECT_MASKS;
    const int64_t *sides = item->value.shape + of_objects;
    size_t count = of_objects ? (size_t)item->value.shape[0] : 1;
    if (count && (sides[0] != size.height || sides[1] != size.width))
        return hr_fail(err, HR_EDATA,
                       "'%s' is %" PRId64 " x %" PRId64 " pixels, but its image is %d x %d",
                       item->field->name, sides[1], sides[0], size.width, size.height);
    masks->dtype = item->field->dtype;
    if (!of_objects && item->field->rank == 3) masks->bands = (size_t)sides[2];
    if (!hr_masks_init(masks, count, size, arena)) return hr_no_memory(err);
    for (size_t i = 0; i < count; i++)
        masks->patches[i] = (hr_mask_patch){.place = {0, 0, size.width, size.height},
                                            .pixels = (const uint8_t *)item->value.data +
                                                      i * (item->value.size / count)};
    return HR_OK;
}
