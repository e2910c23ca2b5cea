#include "parsers/image/codecs/aspect.h"
#include "parsers/image/step.h"

extern const hr_parser hr_parser_random_flip;

typedef struct bucket_step {
    hr_image_step base;
    const hr_literal *listed;
    int crops_at_random; /* the place of its choice */
    int interpolation;

    hr_size *sizes;
    size_t count;
    hr_measure_way field; /* that gives the aspect in place of the image; zeroed if there is none */
    hr_measurer measurer;
} bucket_step;

static const hr_option options[] = {
    {.name = "buckets",
     .help = "The sizes to choose from, as [[height, width], ...]",
     .type = HR_OPT_ANY,
     .offset = offsetof(bucket_step, listed),
     .flags = HR_POSITIONAL | HR_REQUIRED},
    {.name = "crop",
     .help = "Which part is kept of an image whose aspect is not quite its bucket's",
     .type = HR_OPT_CHOICE,
     .offset = offsetof(bucket_step, crops_at_random),
     .def = "center",
     .choices = "center|random"},
    HR_INTERPOLATION_OPTION(bucket_step),
    HR_SYNC_OPTION,
    {0},
};

/* Frozen: the bucket that crops the least, and of equal ones the first. */
static int64_t nearest_bucket(const void *state, double aspect)
{
    const bucket_step *step = state;
    size_t nearest = 0;
    double most_kept = 0;
    for (size_t i = 0; i < step->count; i++) {
        double own = (double)step->sizes[i].width / step->sizes[i].height;
        double kept = HR_MIN(own, aspect) / HR_MAX(own, aspect);
        if (kept <= most_kept) continue;
        most_kept = kept;
        nearest = i;
    }
    return (int64_t)nearest;
}

/* `side` times `across / down`, rounded, and within the image. */
static int scaled_side(int side, int across, int down, int most)
{
    int64_t rounded = (2 * (int64_t)side * across + down) / (2 * (int64_t)down);
    return (int)HR_MIN(HR_MAX(rounded, 1), most);
}

/* The largest window in the middle of an image that has the bucket's aspect. */
static hr_rect centred_window(hr_size image, hr_size bucket)
{
    int width = scaled_side(image.height, bucket.width, bucket.height, image.width);
    int height = scaled_side(image.width, bucket.height, bucket.width, image.height);
    return (hr_rect){(image.width - width) / 2, (image.height - height) / 2, width, height};
}

/* It crops first, so that not even a sliver is ever made larger than its bucket. */
static hr_status fit(const bucket_step *step, double aspect, hr_rng *rng, hr_picture *picture,
                     hr_error *err)
{
    int width = hr_picture_width(picture), height = hr_picture_height(picture);
    hr_size size = step->sizes[nearest_bucket(step, aspect)];
    hr_rect window = centred_window((hr_size){width, height}, size);
    if (step->crops_at_random) {
        window.x = (int)hr_rng_below(rng, (uint64_t)(width - window.width) + 1);
        window.y = (int)hr_rng_below(rng, (uint64_t)(height - window.height) + 1);
    }
    hr_picture_crop(picture, window);
    return hr_picture_resize(picture, size.width, size.height,
                             hr_draw_interpolation(step->interpolation, rng), err);
}

static hr_rect shown(const hr_image_step *base, hr_size *size)
{
    const bucket_step *step = (const bucket_step *)base;
    hr_size from = *size;
    *size = step->sizes[nearest_bucket(step, (double)from.width / from.height)];
    return centred_window(from, *size);
}

static hr_status change(const hr_image_step *base, hr_rng *rng, hr_picture *picture, hr_error *err)
{
    double aspect = (double)hr_picture_width(picture) / hr_picture_height(picture);
    return fit((const bucket_step *)base, aspect, rng, picture, err);
}

static hr_status change_by_field(const hr_image_step *base, hr_sample *sample, hr_rng *rng,
                                 hr_picture *picture, hr_error *err)
{
    const bucket_step *step = (const bucket_step *)base;
    double aspect;
    hr_status status = step->field.measure(NULL, sample, step->field.slot, &aspect, err);
    if (status) return status;
    if (aspect > 0) return fit(step, aspect, rng, picture, err);
    return hr_fail(err, HR_EDATA, "'" HR_ASPECT "' is a width over a height, not %g", aspect);
}

static hr_status read_buckets(bucket_step *step, hr_arena *arena, hr_error *err)
{
    static const hr_option sides = {.name = "buckets", .type = HR_OPT_INTS, .min = 1, .max = 65535};
    step->count = step->listed->count;
    bool has_pairs = !step->listed->text && step->count;
    for (size_t i = 0; has_pairs && i < step->count; i++)
        has_pairs = !step->listed->items[i].text && step->listed->items[i].count == 2;
    if (!has_pairs)
        return hr_fail(err, HR_EINVAL,
                       "buckets is a list of [height, width], such as [[512, 512], [448, 576]]");
    step->sizes = hr_arena_calloc(arena, step->count, sizeof *step->sizes);
    if (!step->sizes) return hr_no_memory(err);
    hr_status status = HR_OK;
    for (size_t i = 0; !status && i < step->count; i++) {
        hr_ints pair;
        status = hr_option_convert(&sides, &step->listed->items[i], arena, &pair, err);
        if (!status) status = hr_image_size_option(pair, &step->sizes[i], err);
    }
    return status;
}

static void note_useless_bucket(const bucket_step *step, hr_notes *notes)
{
    for (size_t i = 0; i < step->count; i++) {
        hr_size size = step->sizes[i];
        if (nearest_bucket(step, (double)size.width / size.height) == (int64_t)i) continue;
        hr_note(notes,
                "resize_to_bucket never chooses [%d, %d], since it goes by aspect alone and an "
                "earlier bucket has the same; leave one of them out of `buckets`",
                size.height, size.width);
        return;
    }
}

static hr_status find_aspect_field(bucket_step *step, hr_binder *binder, hr_error *err)
{
    for (int i = 0, slot; (slot = hr_bind_slot_at(binder, i)) >= 0; i++) {
        const hr_field *field = hr_bind_field(binder, slot);
        if (strcmp(field->name, HR_ASPECT) == 0 && hr_measure_field(field, slot, &step->field))
            return hr_bind_find(binder, HR_ASPECT, &slot, err);
    }
    return HR_OK;
}

static bool keeps_size(const hr_earlier_step *step)
{
    const hr_image_step *image = step->state;
    return !image->change || image->stays_in_place || step->parser == &hr_parser_random_flip;
}

/* Goes back to the file or the array that the image came from. */
static hr_status find_origin(bucket_step *step, hr_binder *binder, hr_error *err)
{
    int slot = step->base.input;
    hr_earlier_step earlier;
    for (int back = 0; hr_bind_earlier(binder, back, &earlier); back++) {
        if (slot < earlier.first_output || slot >= earlier.first_output + earlier.output_count)
            continue;
        const hr_parser *parser = earlier.parser;
        const hr_measurer *offer = parser->measurer ? parser->measurer(earlier.state) : NULL;
        if (offer && !offer->group && strcmp(offer->name, HR_ASPECT) == 0) {
            step->measurer = *offer;
            return HR_OK;
        }
        bool is_image_step = parser->parse == hr_image_parse;
        if (is_image_step && (!keeps_size(&earlier) || slot != earlier.first_output)) {
            step->measurer.obstacle = hr_arena_printf(
                hr_bind_arena(binder),
                "goes by the size that is stored, which %s may change; put resize_to_bucket "
                "before that step",
                parser->name);
            return step->measurer.obstacle ? HR_OK : hr_no_memory(err);
        }
        if (!is_image_step && !parser->elementwise) break;
        slot = earlier.input;
    }
    step->measurer.way = hr_aspect_of_pixels(slot);
    return HR_OK;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    bucket_step *step = state;
    step->base.change = change;
    step->base.shown = shown;
    step->base.takes_rasters = true;
    step->base.moves_at_random = step->crops_at_random;
    if (step->crops_at_random || step->base.sync)
        hr_image_bind_synced(&step->base, binder, "resize_to_bucket");
    hr_status status = read_buckets(step, hr_bind_arena(binder), err);
    if (!status) status = find_aspect_field(step, binder, err);
    if (!status) status = hr_image_bind_input(&step->base, binder, err);
    if (!status && !step->field.measure) status = find_origin(step, binder, err);
    if (status) return status;
    if (step->field.measure) {
        step->base.change_by_fields = change_by_field;
        step->measurer.way = step->field;
    }
    step->measurer.name = HR_ASPECT;
    step->measurer.group = nearest_bucket;
    step->measurer.state = step;
    note_useless_bucket(step, hr_bind_settings(binder)->notes);
    hr_image_bind_interpolation(&step->base, binder, &step->interpolation);
    hr_size size = step->count == 1 ? step->sizes[0] : (hr_size){HR_VARIES, HR_VARIES};
    return hr_image_bind_output(&step->base, binder, size, err);
}

static const hr_measurer *measurer(void *state)
{
    return &((bucket_step *)state)->measurer;
}

const hr_parser hr_parser_resize_to_bucket = {
    .name = "resize_to_bucket",
    .help = "Crops and resizes an image to the size whose aspect is nearest; for bucket_by=aspect",
    .options = options,
    .bind = bind,
    .measurer = measurer,
    HR_IMAGE_PARSER(bucket_step),
};
