#include "core/step/followers.h"
#include "parsers/image/shapes/axes.h"

#include <inttypes.h>

typedef struct patchify_step {
    int64_t size, merge, frames;
    int input, patches, grid; /* slots */
    hr_image_axes axes;
    size_t channels, item;
} patchify_step;

static const hr_option options[] = {
    {.name = "size",
     .help = "The side of a patch",
     .type = HR_OPT_INT,
     .offset = offsetof(patchify_step, size),
     .min = 1,
     .max = 1024,
     .flags = HR_POSITIONAL | HR_REQUIRED},
    {.name = "merge",
     .help = "Squares of so many patches to a side come together; 1 gives them row by row",
     .type = HR_OPT_INT,
     .offset = offsetof(patchify_step, merge),
     .def = "2",
     .min = 1,
     .max = 64},
    {.name = "frames",
     .help =
         "A patch holds each channel so many times, as if of a still video; a plain ViT takes 1",
     .type = HR_OPT_INT,
     .offset = offsetof(patchify_step, frames),
     .def = "2",
     .min = 1,
     .max = 16},
    {0},
};

static bool fits(const hr_field *field)
{
    return !field->lod_levels && field->rank == 3;
}

static int64_t patch_elements(const patchify_step *step)
{
    return (int64_t)step->channels * step->frames * step->size * step->size;
}

static hr_status check_sides(const patchify_step *step, const int64_t *sides, hr_status status,
                             hr_error *err)
{
    int64_t multiple = step->size * step->merge;
    if (sides[0] % multiple == 0 && sides[1] % multiple == 0) return HR_OK;
    return hr_fail(err, status,
                   "the image is %" PRId64 " x %" PRId64 ", but size times merge, which is %" PRId64
                   ", must divide both sides; resize it with multiple=%" PRId64,
                   sides[1], sides[0], multiple, multiple);
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    patchify_step *step = state;
    hr_status status =
        hr_bind_leading_input(binder, fits, "an image [C,H,W] or [H,W,C]", &step->input, err);
    if (status) return status;
    /* Boxes stay right: they tell places in the image that the patches make up. */
    hr_bind_carry(binder, step->input);
    const hr_field *image = hr_bind_field(binder, step->input);
    step->axes = hr_bind_image_axes(binder, step->input);
    int64_t channels = hr_image_channels(image, step->axes);
    if (channels < 1)
        return hr_fail(err, HR_EINVAL, "needs to know the channels of %s",
                       hr_field_text(image).text);
    step->channels = (size_t)channels;
    step->item = hr_item_size(image->dtype);
    const int64_t *sides = image->shape + step->axes.height;
    if (sides[0] > 0 && sides[1] > 0) status = check_sides(step, sides, HR_EINVAL, err);

    hr_field patches = {"patches", image->dtype, 2, {HR_VARIES, patch_elements(step)}, 1};
    hr_field grid = {"grid", HR_INT64, 1, {3}, 0};
    if (!status) status = hr_bind_output(binder, &patches, &step->patches, err);
    return status ? status : hr_bind_output(binder, &grid, &step->grid, err);
}

/* In bytes. */
typedef struct strides {
    size_t channel, row, pixel;
} strides;

/* Returns the end of what it has written. */
static uint8_t *copy_square(const patchify_step *step, uint8_t *to, const uint8_t *from, strides by)
{
    size_t size = (size_t)step->size, item = step->item;
    for (size_t y = 0; y < size; y++, from += by.row, to += size * item) {
        if (by.pixel == item)
            memcpy(to, from, size * item);
        else
            for (size_t x = 0; x < size; x++) memcpy(to + x * item, from + x * by.pixel, item);
    }
    return to;
}

static uint8_t *copy_patch(const patchify_step *step, uint8_t *to, const uint8_t *from, strides by)
{
    for (size_t c = 0; c < step->channels; c++) {
        const uint8_t *first = to;
        to = copy_square(step, to, from + c * by.channel, by);
        size_t bytes = (size_t)(to - first);
        for (int64_t frame = 1; frame < step->frames; frame++, to += bytes)
            memcpy(to, first, bytes);
    }
    return to;
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const patchify_step *step = state;
    const hr_value *image = hr_sample_input(sample, step->input);
    const int64_t *sides = image->shape + step->axes.height;
    if (check_sides(step, sides, HR_EDATA, err)) return HR_EDATA;
    int64_t rows = sides[0] / step->size, columns = sides[1] / step->size;
    int64_t *grid = hr_sample_output(sample, step->grid, NULL);
    uint8_t *to = hr_sample_output(sample, step->patches,
                                   (int64_t[HR_MAX_RANK]){rows * columns, patch_elements(step)});
    if (!grid || !to) return hr_no_memory(err);
    memcpy(grid, (int64_t[]){1, rows, columns}, 3 * sizeof *grid);

    size_t item = step->item, line = (size_t)sides[1] * item;
    strides by = step->axes.channels == 0
                     ? (strides){(size_t)sides[0] * line, line, item}
                     : (strides){item, line * step->channels, item * step->channels};
    int64_t merge = step->merge, squares_across = columns / merge;
    for (int64_t i = 0; i < rows * columns; i++) {
        int64_t square = i / (merge * merge), within = i % (merge * merge);
        size_t y = (size_t)((square / squares_across * merge + within / merge) * step->size);
        size_t x = (size_t)((square % squares_across * merge + within % merge) * step->size);
        to = copy_patch(step, to, (const uint8_t *)image->data + y * by.row + x * by.pixel, by);
    }
    return HR_OK;
}

const hr_parser hr_parser_patchify = {
    .name = "patchify",
    .help = "Cuts an image into ragged `patches`, by default in Qwen-VL's layout, and adds their "
            "`grid`",
    .options = options,
    .state_size = sizeof(patchify_step),
    .bind = bind,
    .parse = parse,
};
