/* pad_image. Only a batch knows its largest image, so the fields stay in their slots as they are,
 * and each gets a padder. */
#include "core/step/followers.h"
#include "parsers/image/augment/pixels.h"
#include "parsers/image/render/image_padder.h"
#include "parsers/image/shapes/axes.h"
#include "parsers/image/step.h"
#include "parsers/tensor/convert.h"

#include <inttypes.h>

/* As for resize: a result may be as large as any image that is decoded. */
#define LEAST_PIXEL_LIMIT 180000000

typedef struct padded_image {
    int slot;
    int height_axis; /* in what the slot holds */
} padded_image;

typedef struct pad_image_step {
    int64_t multiple;
    hr_floats fill, mask_fill;
    hr_strings in;
    bool makes_pixel_mask;

    padded_image *images;
    size_t count;
    const padded_image *measured; /* the first that is no mask, if there is one */
    int size_slot, pixel_mask_slot;
    int64_t max_pixels;
} pad_image_step;

static const hr_option options[] = {
    {.name = "multiple",
     .help = "The batch's height and width are rounded up to a multiple of this",
     .type = HR_OPT_INT,
     .offset = offsetof(pad_image_step, multiple),
     .def = "1",
     .min = 1,
     .max = 4096,
     .flags = HR_POSITIONAL},
    {.name = "fill",
     .help = "The padding, as one value or one per channel, in the units that the image has here",
     .type = HR_OPT_FLOATS,
     .offset = offsetof(pad_image_step, fill),
     .def = "0",
     .min = -1e9,
     .max = 1e9},
    {.name = "mask_fill",
     .help = "The padding of masks (the one that they follow the image with, or else 255)",
     .type = HR_OPT_FLOATS,
     .offset = offsetof(pad_image_step, mask_fill),
     .min = -1e9,
     .max = 1e9},
    {.name = "pixel_mask",
     .help = "Add `pixel_mask`, bool [H,W], which is false in the padding",
     .type = HR_OPT_BOOL,
     .offset = offsetof(pad_image_step, makes_pixel_mask),
     .def = "false"},
    {.name = "in",
     .help = "The fields to pad (all images and masks)",
     .type = HR_OPT_STRINGS,
     .offset = offsetof(pad_image_step, in),
     .flags = HR_NAMES_FIELDS},
    {0},
};

static bool is_mask(const hr_binder *binder, int slot)
{
    const hr_follower *follower = hr_bind_follower(binder, slot, NULL);
    if (follower && !follower->is_outlines)
        return follower->role == HR_CLASS_MASK || follower->role == HR_OBJECT_MASKS;
    return hr_bind_attribute(binder, slot, HR_MASK_ATTRIBUTE) != NULL;
}

static bool can_be_padded(const hr_binder *binder, int slot)
{
    const hr_field *field = hr_bind_field(binder, slot);
    if (field->lod_levels) return field->lod_levels == 1 && field->rank == 3;
    if (field->rank < 2 || field->rank > 3) return false;
    return hr_image_channels(field, hr_bind_image_axes(binder, slot)) > 0;
}

static bool looks_like_image(const hr_binder *binder, int slot)
{
    const hr_field *field = hr_bind_field(binder, slot);
    if (!can_be_padded(binder, slot)) return false;
    if (is_mask(binder, slot)) return true;
    if (field->lod_levels || hr_bind_follower(binder, slot, NULL)) return false;
    return hr_field_is_image(field) || hr_has_channels(field) || field->shape[1] == HR_VARIES ||
           hr_bind_image_step(binder, slot);
}

static bool is_chosen(const pad_image_step *step, const hr_binder *binder, int slot)
{
    if (!step->in.count) return looks_like_image(binder, slot) && !hr_bind_padder(binder, slot);
    for (size_t i = 0; i < step->in.count; i++)
        if (strcmp(step->in.items[i], hr_bind_field(binder, slot)->name) == 0) return true;
    return false;
}

/* The sample then keeps its bytes, and floats are made only as they go into the batch. */
static void take_over_conversion(hr_image_padder *padder, hr_binder *binder, int slot)
{
    hr_image_step *maker = hr_bind_image_step(binder, slot);
    if (!maker || !maker->conversion || maker->conversion->by_band) return;
    hr_field bytes = maker->field;
    bytes.dtype = HR_UINT8;
    if (!hr_bind_leave_to_padder(binder, slot, &bytes)) return;
    hr_image_padder_take_bytes(padder, maker->conversion);
    maker->planar = maker->conversion->channels_first;
    maker->conversion = NULL;
    maker->field = *hr_bind_field(binder, slot);
}

static hr_status check_fill(const char *name, hr_floats fill, const hr_field *field,
                            hr_image_axes axes, hr_error *err)
{
    hr_status status =
        hr_image_check_count(name, fill.count, (int)hr_image_channels(field, axes), err);
    for (size_t i = 0; !status && i < fill.count; i++) {
        uint64_t element;
        if (!hr_store_fitting_number(field->dtype, fill.items[i], &element))
            status = hr_fail(err, HR_EINVAL, "%s=%.15g does not fit %s", name, fill.items[i],
                             hr_field_text(field).text);
    }
    return status;
}

static hr_status add_image(pad_image_step *step, hr_binder *binder, int slot, hr_error *err)
{
    const hr_field *field = hr_bind_field(binder, slot);
    if (!can_be_padded(binder, slot))
        return hr_fail(err, HR_EINVAL,
                       "needs an image [H,W,C], [C,H,W] or [H,W] with a known number of channels, "
                       "not %s",
                       hr_field_text(field).text);
    bool mask = is_mask(binder, slot);
    const hr_follower *follower = hr_bind_follower(binder, slot, NULL);
    double mask_fill = follower ? follower->fill : HR_MASK_FILL;
    hr_floats fill = step->fill;
    if (mask) fill = step->mask_fill.items ? step->mask_fill : (hr_floats){&mask_fill, 1};
    hr_image_axes axes = hr_bind_image_axes(binder, slot);
    hr_status status = check_fill(mask ? "mask_fill" : "fill", fill, field, axes, err);
    if (status) return status;

    hr_image_padder *padder = hr_image_padder_create(
        field, axes, step->multiple, fill, hr_bind_settings(binder)->cpu, hr_bind_arena(binder));
    if (!padder) return hr_no_memory(err);
    padder->base.is_aside = mask;
    take_over_conversion(padder, binder, slot);
    status = hr_bind_find(binder, field->name, &slot, err);
    if (status) return status;
    hr_bind_pad(binder, slot, &padder->padding);

    padded_image *image = &step->images[step->count++];
    *image = (padded_image){slot, padder->axes.height};
    if (!step->measured || (!mask && is_mask(binder, step->measured->slot))) step->measured = image;
    return HR_OK;
}

static hr_status add_outputs(pad_image_step *step, hr_binder *binder, hr_error *err)
{
    hr_field sides = {.name = "image_size", .dtype = HR_INT64, .rank = 1, .shape = {2}};
    hr_status status = hr_bind_output(binder, &sides, &step->size_slot, err);
    if (status || !step->makes_pixel_mask) return status;
    const hr_padding *padding = hr_pixel_mask_padding(step->multiple, hr_bind_arena(binder));
    if (!padding) return hr_no_memory(err);
    sides.name = "pixel_mask";
    status = hr_bind_output(binder, &sides, &step->pixel_mask_slot, err);
    if (!status) hr_bind_pad(binder, step->pixel_mask_slot, padding);
    return status;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    pad_image_step *step = state;
    step->max_pixels = HR_MAX(hr_bind_settings(binder)->max_pixels, LEAST_PIXEL_LIMIT);
    int fields = 0;
    while (hr_bind_slot_at(binder, fields) >= 0) fields++;
    step->images = hr_arena_calloc(hr_bind_arena(binder), (size_t)fields, sizeof *step->images);
    if (!step->images) return hr_no_memory(err);
    for (int i = 0; i < fields; i++) {
        int slot = hr_bind_slot_at(binder, i);
        hr_status status =
            is_chosen(step, binder, slot) ? add_image(step, binder, slot, err) : HR_OK;
        if (status) return status;
    }
    if (!step->count)
        return hr_fail(err, HR_EINVAL,
                       "no field looks like an image that is not padded yet; decode one before "
                       "this step, or name one with in=");
    return add_outputs(step, binder, err);
}

static hr_status write_sides(hr_sample *sample, int slot, const int64_t *sides, hr_error *err)
{
    int64_t *output = hr_sample_output(sample, slot, NULL);
    if (!output) return hr_no_memory(err);
    memcpy(output, sides, 2 * sizeof *sides);
    return HR_OK;
}

static const int64_t *sides_of(const hr_sample *sample, const padded_image *image)
{
    return hr_sample_input(sample, image->slot)->shape + image->height_axis;
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const pad_image_step *step = state;
    /* One wide and one tall sliver would make every image of their batch huge. */
    for (size_t i = 0; i < step->count; i++) {
        const int64_t *sides = sides_of(sample, &step->images[i]);
        int64_t longer = HR_MAX(sides[0], sides[1]);
        if (longer && longer > step->max_pixels / longer)
            return hr_fail(err, HR_EDATA,
                           "the image is %" PRId64 " x %" PRId64
                           ", so its batch could be padded to more than max_pixels (%" PRId64
                           ") for each; resize it first",
                           sides[1], sides[0], step->max_pixels);
    }
    const int64_t *sides = sides_of(sample, step->measured);
    hr_status status = write_sides(sample, step->size_slot, sides, err);
    if (status || !step->makes_pixel_mask) return status;
    return write_sides(sample, step->pixel_mask_slot, sides, err);
}

const hr_parser hr_parser_pad_image = {
    .name = "pad_image",
    .help = "Pads images and masks at the right and the bottom to the largest of their batch, and "
            "adds `image_size`",
    .options = options,
    .state_size = sizeof(pad_image_step),
    .bind = bind,
    .parse = parse,
};
