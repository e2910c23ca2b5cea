#include "parsers/image/augment/policies/box_blur.h"

#include <math.h>

/* Frozen: Pillow's passes along an axis, and the bits of fraction in its weights. */
#define PASSES 3
#define WEIGHT_BITS 24

/* Equal taps as far as `radius`, and a lighter one beyond each end. */
typedef struct blur_box {
    int radius;
    uint32_t inner, outer;
} blur_box;

/* The passes' variances add up to the Gaussian's. */
static blur_box box_for(double deviation)
{
    float variance = (float)deviation * (float)deviation / PASSES;
    float whole = (float)floor((sqrt(12.0 * variance + 1) - 1) / 2);
    float part = (2 * whole + 1) * (whole * (whole + 1) - 3 * variance) /
                 (6 * (variance - (whole + 1) * (whole + 1)));
    float radius = whole + part;
    blur_box box = {(int)radius, (uint32_t)((1 << WEIGHT_BITS) / (2 * radius + 1)), 0};
    box.outer = ((1u << WEIGHT_BITS) - (2 * box.radius + 1) * box.inner) / 2;
    return box;
}

/* The taps of each byte lie `step` apart. */
static void blur_bytes(uint8_t *restrict out, const uint8_t *restrict in, size_t count,
                       ptrdiff_t step, blur_box box, uint32_t *restrict sums)
{
    const uint8_t *first = in - (box.radius + 1) * step, *last = in + (box.radius + 1) * step;
    for (size_t i = 0; i < count; i++)
        sums[i] = (first[i] + last[i]) * box.outer + (1u << (WEIGHT_BITS - 1));
    for (const uint8_t *tap = first + step; tap < last; tap += step)
        for (size_t i = 0; i < count; i++) sums[i] += tap[i] * box.inner;
    for (size_t i = 0; i < count; i++) out[i] = (uint8_t)(sums[i] >> WEIGHT_BITS);
}

/* Copies `size` bytes to `to`, and repeats their first and last `step` bytes around them. */
static void copy_with_edges(uint8_t *to, const uint8_t *from, size_t size, size_t step, int repeats)
{
    memcpy(to, from, size);
    for (size_t i = 0; i < (size_t)repeats; i++) {
        memcpy(to - (i + 1) * step, from, step);
        memcpy(to + size + i * step, from + size - step, step);
    }
}

bool hr_box_blur(const hr_pixels *image, double deviation)
{
    blur_box box = box_for(deviation);
    size_t channels = image->channels, stride = image->width * channels;
    size_t size = stride * image->height, margin = (box.radius + 1) * stride;
    uint8_t *copy = hr_arena_alloc(image->arena, size + 2 * margin);
    uint32_t *sums = hr_arena_alloc(image->arena, stride * sizeof *sums);
    if (!copy || !sums) return false;
    copy += margin;
    for (uint8_t *row = image->data; row < image->data + size; row += stride) {
        for (int pass = 0; pass < PASSES; pass++) {
            copy_with_edges(copy, row, stride, channels, box.radius + 1);
            blur_bytes(row, copy, stride, (ptrdiff_t)channels, box, sums);
        }
    }
    for (int pass = 0; pass < PASSES; pass++) {
        copy_with_edges(copy, image->data, size, stride, box.radius + 1);
        for (size_t at = 0; at < size; at += stride)
            blur_bytes(image->data + at, copy + at, stride, (ptrdiff_t)stride, box, sums);
    }
    return true;
}
