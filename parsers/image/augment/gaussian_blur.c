#include "parsers/image/augment/pixels.h"
#include "parsers/image/draws.h"

#include <stdlib.h>

/* It bounds the weights, which lie on the stack. */
#define MOST_RADIUS 127
/* Taps below this share of the centre's add up to far less than a level. Frozen: the last bits of
 * the other weights depend on which are left out. */
#define NEGLIGIBLE 1e-4
/* Frozen: exp(-x) is taken as (1 + x / n) to the power -n, with n = 2 to the power of this. */
#define SQUARINGS 28

typedef struct blur_step {
    hr_image_step base;
    int64_t kernel_size;
    hr_floats sigma;
} blur_step;

static const hr_option options[] = {
    {.name = "kernel_size",
     .help = "The side of the kernel, an odd number",
     .type = HR_OPT_INT,
     .offset = offsetof(blur_step, kernel_size),
     .min = 1,
     .max = 2 * MOST_RADIUS + 1,
     .flags = HR_POSITIONAL | HR_REQUIRED},
    {.name = "sigma",
     .help = "The standard deviation in pixels, or [least, greatest]",
     .type = HR_OPT_FLOATS,
     .offset = offsetof(blur_step, sigma),
     .def = "[0.1, 2]",
     .min = 0.001,
     .max = 1000,
     .flags = HR_POSITIONAL},
    HR_CHANCE_OPTION("1"),
    {0},
};

typedef struct gaussian {
    int radius;
    float weights[MOST_RADIUS + 1]; /* by distance */
} gaussian;

/* exp(-x) to six digits, and the same on every platform. */
static double decay(double x)
{
    double value = 1 / (1 + x / (1 << SQUARINGS));
    for (int i = 0; i < SQUARINGS; i++) value *= value;
    return value;
}

static gaussian make_gaussian(int most_radius, double sigma)
{
    gaussian b = {.weights = {1}};
    float total = 1;
    for (int distance = 1; distance <= most_radius; distance++) {
        double weight = decay(distance * distance / (2 * sigma * sigma));
        if (weight < NEGLIGIBLE) break;
        b.radius = distance;
        b.weights[distance] = (float)weight;
        total += 2 * b.weights[distance];
    }
    for (int distance = 0; distance <= b.radius; distance++) b.weights[distance] /= total;
    return b;
}

/* Mirrors at the edge pixels, which do not repeat. */
static ptrdiff_t reflect(int at, int size)
{
    int period = HR_MAX(2 * size - 2, 1);
    at = abs(at) % period;
    return at < size ? at : period - at;
}

static void blur_down(float *restrict sums, const hr_pixels *image, int y, const gaussian *b)
{
    ptrdiff_t stride = (ptrdiff_t)image->width * image->channels;
    const uint8_t *centre = image->data + y * stride;
    for (ptrdiff_t i = 0; i < stride; i++) sums[i] = b->weights[0] * (float)centre[i];
    for (int d = 1; d <= b->radius; d++) {
        const uint8_t *above = image->data + reflect(y - d, image->height) * stride;
        const uint8_t *below = image->data + reflect(y + d, image->height) * stride;
        for (ptrdiff_t i = 0; i < stride; i++)
            sums[i] += b->weights[d] * (float)(above[i] + below[i]);
    }
}

/* `line` has room for the radius at both ends. */
static void blur_across(uint8_t *restrict out, float *restrict sums, float *restrict line,
                        const hr_pixels *image, const gaussian *b)
{
    ptrdiff_t channels = image->channels, stride = image->width * channels;
    for (int d = 1; d <= b->radius; d++) {
        const int ends[] = {-d, image->width - 1 + d};
        for (int e = 0; e < 2; e++)
            for (int c = 0; c < channels; c++)
                line[ends[e] * channels + c] = line[reflect(ends[e], image->width) * channels + c];
    }
    for (ptrdiff_t i = 0; i < stride; i++) sums[i] = b->weights[0] * line[i] + 0.5f;
    for (int d = 1; d <= b->radius; d++)
        for (ptrdiff_t i = 0; i < stride; i++)
            sums[i] += b->weights[d] * (line[i - d * channels] + line[i + d * channels]);
    for (ptrdiff_t i = 0; i < stride; i++) out[i] = (uint8_t)sums[i];
}

static hr_status change(const hr_image_step *base, hr_rng *rng, hr_picture *picture, hr_error *err)
{
    const blur_step *step = (const blur_step *)base;
    double sigma =
        hr_draw_between(rng, step->sigma.items[0], step->sigma.items[step->sigma.count - 1]);
    gaussian b = make_gaussian((int)step->kernel_size / 2, sigma);
    hr_pixels image;
    hr_status status = hr_pixels_of(picture, &image, err);
    if (status) return status;

    size_t stride = (size_t)image.width * image.channels,
           margin = (size_t)b.radius * image.channels;
    hr_pixels original = image;
    original.data = hr_pixels_copy(&image);
    float *sums = hr_arena_alloc(image.arena, 2 * (stride + margin) * sizeof *sums);
    if (!original.data || !sums) return hr_no_memory(err);
    float *line = sums + stride + margin;
    for (int y = 0; y < image.height; y++) {
        blur_down(line, &original, y, &b);
        blur_across(image.data + y * stride, sums, line, &image, &b);
    }
    return HR_OK;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    blur_step *step = state;
    step->base.change = change;
    step->base.stays_in_place = true;
    step->base.optional = true;
    if (step->kernel_size % 2 == 0) return hr_fail(err, HR_EINVAL, "kernel_size must be odd");
    bool ranges = step->sigma.count != 1;
    if (ranges || step->base.chance < 1) step->base.rng_id = hr_bind_rng_id(binder);
    hr_status status = ranges ? hr_check_range("sigma", step->sigma, err) : HR_OK;
    if (!status) status = hr_image_bind_input(&step->base, binder, err);
    if (status) return status;
    step->base.is_mask = false;
    return hr_image_bind_output(&step->base, binder, hr_image_input_size(&step->base), err);
}

const hr_parser hr_parser_gaussian_blur = {
    .name = "gaussian_blur",
    .help = "Blurs an image, by a random amount",
    .options = options,
    .bind = bind,
    HR_IMAGE_PARSER(blur_step),
};
