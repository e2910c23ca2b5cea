#include "parsers/image/step.h"

#include "parsers/image/rasters.h"

#include <inttypes.h>

/* Its object is the step that moved the pixels last. */
#define MOVED_ATTRIBUTE "moved"

int hr_image_namesake(const hr_binder *binder, int slot, int end)
{
    const char *name = hr_bind_field(binder, slot)->name;
    while (--end >= 0 && strcmp(hr_bind_field(binder, end)->name, name) != 0) continue;
    return end;
}

/* Other steps need not hand the attribute on. This gives the field on the way to `slot` that would
 * have it, or -1 where a step has made the image from something unknown. */
static int last_known(const hr_binder *binder, int slot)
{
    hr_earlier_step step;
    for (int back = 0; slot >= 0 && hr_bind_earlier(binder, back, &step); back++) {
        if (slot < step.first_output || slot >= step.first_output + step.output_count) continue;
        if (step.parser->parse == hr_image_parse ||
            hr_bind_attribute(binder, slot, MOVED_ATTRIBUTE))
            break;
        slot = step.parser->elementwise ? step.input
                                        : hr_image_namesake(binder, slot, step.first_output);
    }
    return slot;
}

/* NULL if there is none. */
static const void *last_move(const hr_binder *binder, int slot)
{
    slot = last_known(binder, slot);
    const hr_attribute *moved = slot < 0 ? NULL : hr_bind_attribute(binder, slot, MOVED_ATTRIBUTE);
    return moved ? moved->object : NULL;
}

bool hr_image_has_moved(const hr_binder *binder, int slot)
{
    return last_move(binder, slot) != NULL;
}

bool hr_images_have_parted(const hr_binder *binder, int slot, int other)
{
    return last_known(binder, slot) >= 0 && last_known(binder, other) >= 0 &&
           last_move(binder, slot) != last_move(binder, other);
}

static int channels_of(const hr_field *image)
{
    return image->rank == 3 ? (int)image->shape[2] : 1;
}

hr_status hr_image_take_input(hr_image_step *step, hr_binder *binder, hr_error *err)
{
    step->field = *hr_bind_field(binder, step->input);
    step->channels = channels_of(&step->field);
    step->is_mask = hr_bind_attribute(binder, step->input, HR_MASK_ATTRIBUTE) != NULL;
    step->transform_slot = -1;
    if (step->field.shape[0] > HR_MAX_SIDE || step->field.shape[1] > HR_MAX_SIDE)
        return hr_fail(err, HR_EINVAL, "%s has a side of more than %d pixels",
                       hr_field_text(&step->field).text, HR_MAX_SIDE);

    const hr_parser *parser;
    const hr_image_step *producer = hr_bind_leading_producer(binder, step->input, &parser);
    if (producer && parser->parse == hr_image_parse) {
        step->absorbed = producer;
        hr_bind_absorb(binder);
    }
    return HR_OK;
}

hr_size hr_image_input_size(const hr_image_step *step)
{
    return (hr_size){(int)step->field.shape[1], (int)step->field.shape[0]};
}

static void fill_shape(const hr_image_step *step, hr_size size, int64_t shape[3])
{
    int first = step->conversion ? step->conversion->channels_first : step->planar;
    shape[first] = size.height;
    shape[first + 1] = size.width;
    if (step->field.rank == 3) shape[first ? 0 : 2] = step->channels;
}

static hr_status bind_targets(hr_image_step *step, hr_binder *binder, hr_size size, hr_error *err)
{
    bool moves = step->change && !step->stays_in_place;
    const hr_image_step *absorbed = step->absorbed;
    hr_carriage_request request = {.input = step->input,
                                   .output = step->output,
                                   .size = size,
                                   .moves = (step->change || step->open || step->passes) &&
                                            !step->stays_in_place,
                                   .absorbed = absorbed ? &absorbed->carriage : NULL};
    hr_status status = hr_carriage_bind(&step->carriage, binder, request, err);
    step->has_targets = step->carriage.count || (absorbed && absorbed->has_targets);
    hr_attribute moved = {.name = MOVED_ATTRIBUTE,
                          .object = moves ? step : last_move(binder, step->input)};
    if (status || !moved.object) return status;
    return hr_bind_set_attribute(binder, step->output, moved, err);
}

hr_status hr_image_bind_output(hr_image_step *step, hr_binder *binder, hr_size size, hr_error *err)
{
    hr_image_kernels_init(&step->kernels, hr_bind_settings(binder)->cpu);
    if (step->conversion) step->field.dtype = step->conversion->dtype;
    if (!step->passes) fill_shape(step, size, step->field.shape);
    hr_status status = hr_bind_output(binder, &step->field, &step->output, err);
    if (!status) status = bind_targets(step, binder, size, err);
    if (status || !step->is_mask) return status;
    return hr_bind_set_attribute(binder, step->output, (hr_attribute){.name = HR_MASK_ATTRIBUTE},
                                 err);
}

hr_status hr_image_bind_same_size(hr_image_step *step, hr_binder *binder, hr_error *err)
{
    hr_status status = hr_image_bind_input(step, binder, err);
    return status ? status : hr_image_bind_output(step, binder, hr_image_input_size(step), err);
}

static uint64_t add_to_key(uint64_t key, const char *text)
{
    for (; *text; text++) key = hr_key(key, (uint8_t)*text);
    return key;
}

void hr_image_bind_synced(hr_image_step *step, hr_binder *binder, const char *kind)
{
    step->rng_id = hr_bind_rng_id(binder);
    /* No step of a chain has a negative number. Frozen: the draws of synced steps depend on this
     * hash, and on each step's `kind`. */
    if (step->sync) step->rng_id = -1 - (int)(add_to_key(add_to_key(0, kind), step->sync) >> 33);
}

hr_interpolation hr_draw_interpolation(int interpolation, hr_rng *rng)
{
    if (interpolation != HR_RANDOM_INTERPOLATION) return (hr_interpolation)interpolation;
    return hr_rng_below(rng, 2) ? HR_BICUBIC : HR_BILINEAR;
}

void hr_image_bind_interpolation(hr_image_step *step, hr_binder *binder, int *interpolation)
{
    if (*interpolation == HR_RANDOM_INTERPOLATION && !step->sync)
        step->rng_id = hr_bind_rng_id(binder);
    if (*interpolation == HR_AUTO_INTERPOLATION) {
        hr_corrections *corrections = hr_bind_settings(binder)->corrections;
        bool keeps_classes = step->is_mask && hr_correct(corrections, HR_CORRECTS_MASKS);
        *interpolation = keeps_classes ? HR_NEAREST : HR_BILINEAR;
    } else if (step->is_mask && *interpolation != HR_NEAREST) {
        hr_note(hr_bind_settings(binder)->notes,
                "'%s' is a mask, whose classes this `interpolation` blends into others; leave it "
                "out, or decode a soft mask with decode_image | grayscale",
                step->field.name);
    }
}

hr_rect hr_image_middle_shown(const hr_image_step *step, hr_size *size)
{
    hr_size from = *size;
    *size = (hr_size){(int)step->field.shape[1], (int)step->field.shape[0]};
    return (hr_rect){(from.width - size->width) / 2, (from.height - size->height) / 2, size->width,
                     size->height};
}

hr_status hr_image_check_count(const char *name, size_t count, int channels, hr_error *err)
{
    if (count == 1 || count == (size_t)channels) return HR_OK;
    return hr_fail(err, HR_EINVAL, "%s has %zu values, but the image has %d channel%s", name, count,
                   channels, channels == 1 ? "" : "s");
}

hr_status hr_image_size_option(hr_ints option, hr_size *size, hr_error *err)
{
    if (option.count != 1 && option.count != 2)
        return hr_fail(err, HR_EINVAL, "size is one number or [height, width], not %zu numbers",
                       option.count);
    *size = (hr_size){(int)option.items[option.count - 1], (int)option.items[0]};
    return HR_OK;
}

static void take_transform(const hr_image_step *step, const hr_sample *sample, hr_picture *picture)
{
    if (!picture->transform || step->transform_slot < 0) return;
    const hr_image_transform *so_far = hr_sample_input(sample, step->transform_slot)->companion;
    *picture->transform = *so_far;
}

static hr_status open_pixels(const hr_image_step *step, hr_sample *sample, hr_picture *picture,
                             hr_error *err)
{
    const hr_value *input = hr_sample_input(sample, step->input);
    int64_t height = input->shape[0], width = input->shape[1];
    if (HR_MIN(width, height) < 1 || HR_MAX(width, height) > HR_MAX_SIDE)
        return hr_fail(err, HR_EDATA,
                       "the image is %" PRId64 " x %" PRId64 ", but a side must be 1 to %d pixels",
                       width, height, HR_MAX_SIDE);
    picture->channels = channels_of(&sample->fields[step->input]);
    hr_raster pixels =
        hr_raster_of(input->data, (int)width, picture->channels, sample->fields[step->input].dtype);
    hr_image_source *source = hr_raster_source(pixels, (int)width, (int)height, picture->arena);
    if (!source) return hr_no_memory(err);
    hr_picture_start(picture, source);
    take_transform(step, sample, picture);
    return HR_OK;
}

static hr_status begin_targets(const hr_image_step *step, const hr_sample *sample,
                               hr_picture *picture, hr_error *err)
{
    if (!step->carriage.count) return HR_OK;
    return hr_targets_begin(&picture->targets, &step->carriage, sample, picture->transform,
                            picture->arena, err);
}

static hr_status apply_change(const hr_image_step *step, hr_sample *sample, hr_picture *picture,
                              hr_error *err)
{
    hr_size size = {hr_picture_width(picture), hr_picture_height(picture)};
    hr_status status = step->check_size ? step->check_size(step, size, err) : HR_OK;
    if (status) return status;
    hr_rng rng = hr_sample_rng(sample, step->rng_id);
    if (step->optional && hr_rng_uniform(&rng) >= step->chance) return HR_OK;
    if (step->change_by_fields) return step->change_by_fields(step, sample, &rng, picture, err);
    return step->change(step, &rng, picture, err);
}

/* The picture as it is after `step`. */
static hr_status compose(const hr_image_step *step, hr_sample *sample, hr_picture *picture,
                         hr_error *err)
{
    hr_status status = hr_image_open_input(step, sample, picture, err);
    if (!status && step->change) status = apply_change(step, sample, picture, err);
    return status || !step->carriage.count ? status : hr_targets_end(picture->targets, err);
}

hr_status hr_image_open_input(const hr_image_step *step, hr_sample *sample, hr_picture *picture,
                              hr_error *err)
{
    hr_status status = step->open       ? step->open(step, sample, picture, err)
                       : step->absorbed ? compose(step->absorbed, sample, picture, err)
                                        : open_pixels(step, sample, picture, err);
    return status ? status : begin_targets(step, sample, picture, err);
}

hr_status hr_image_new_picture(const hr_image_step *step, hr_sample *sample, hr_picture *picture,
                               hr_error *err)
{
    *picture = (hr_picture){.kernels = &step->kernels, .arena = &sample->scratch, .sample = sample};
    if (!step->publishes && !step->has_targets) return HR_OK;
    picture->transform = hr_sample_scratch(sample, sizeof *picture->transform);
    return picture->transform ? HR_OK : hr_no_memory(err);
}

/* The input need not be one that could be rendered. */
static hr_status pass_pixels(const hr_image_step *step, hr_sample *sample, hr_picture *picture,
                             hr_error *err)
{
    const hr_value *input = hr_sample_input(sample, step->input);
    sample->values[step->output] = *input;
    if (!picture->transform) return HR_OK;
    hr_size size = {(int)HR_MIN(input->shape[1], HR_MAX_SIDE),
                    (int)HR_MIN(input->shape[0], HR_MAX_SIDE)};
    *picture->transform = hr_transform_identity(size);
    take_transform(step, sample, picture);
    hr_status status = begin_targets(step, sample, picture, err);
    return status || !step->carriage.count ? status : hr_targets_end(picture->targets, err);
}

static hr_status write_pixels(const hr_image_step *step, hr_sample *sample, hr_picture *picture,
                              hr_error *err)
{
    hr_status status = compose(step, sample, picture, err);
    if (status) return status;

    int64_t shape[3] = {0};
    fill_shape(step, (hr_size){hr_picture_width(picture), hr_picture_height(picture)}, shape);
    hr_target target = {.data = hr_sample_output(sample, step->output, shape),
                        .channels = step->channels,
                        .conversion = step->conversion,
                        .read_later = sample->sinks[step->output] != NULL,
                        .planar = step->planar};
    if (!target.data) return hr_no_memory(err);
    return hr_picture_render(picture, target, err);
}

hr_status hr_image_parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const hr_image_step *step = state;
    hr_picture picture;
    hr_status status = hr_image_new_picture(step, sample, &picture, err);
    if (status) return status;
    status = step->passes && !step->absorbed ? pass_pixels(step, sample, &picture, err)
                                             : write_pixels(step, sample, &picture, err);
    if (step->publishes) sample->values[step->output].companion = picture.transform;
    return status || !step->carriage.count ? status
                                           : hr_targets_write(picture.targets, sample, err);
}
