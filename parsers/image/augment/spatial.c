/* Changes in which a pixel depends on others. */
#include "parsers/image/augment/pixels.h"

#include <math.h>

/* Frozen: the fraction of a warp's coordinates, as in Pillow. It decides which pixel is nearest,
 * and the weights between two. */
#define FIXED_BITS 16
#define FIXED_ONE (1 << FIXED_BITS)

/* A 3 x 3 mean in which the centre counts five times, of 13 in all. Frozen: it is Pillow's. */
static void smooth_line(uint8_t *restrict out, const uint8_t *line, ptrdiff_t stride,
                        ptrdiff_t channels)
{
    for (ptrdiff_t i = channels; i < stride - channels; i++) {
        uint16_t sum = 4 * line[i] + 6;
        for (ptrdiff_t dy = -1; dy <= 1; dy++)
            for (ptrdiff_t dx = -1; dx <= 1; dx++) sum += line[i + dy * stride + dx * channels];
        out[i - channels] = (uint8_t)(sum / 13);
    }
}

bool hr_adjust_sharpness(const hr_pixels *image, double factor)
{
    ptrdiff_t channels = image->channels, stride = image->width * channels;
    const uint8_t *original = hr_pixels_copy(image);
    uint8_t *smooth = hr_arena_alloc(image->arena, stride);
    if (!original || !smooth) return false;
    for (int y = 1; image->width > 2 && y < image->height - 1; y++) {
        smooth_line(smooth, original + y * stride, stride, channels);
        image->kernels->blend(image->data + y * stride + channels, smooth, stride - 2 * channels,
                              (float)factor);
    }
    return true;
}

static int64_t to_fixed(double value)
{
    return (int64_t)floor(value * FIXED_ONE + 0.5);
}

static inline void warp_nearest(hr_pixels image, const uint8_t *original, const hr_warp *warp,
                                size_t channels)
{
    const double *m = warp->m;
    int64_t x_step = to_fixed(m[0]), y_step = to_fixed(m[3]);
    for (int row = 0; row < image.height; row++) {
        int64_t x = to_fixed(m[2] + m[0] * 0.5 + m[1] * 0.5) + row * to_fixed(m[1]);
        int64_t y = to_fixed(m[5] + m[3] * 0.5 + m[4] * 0.5) + row * to_fixed(m[4]);
        for (int i = 0; i < image.width; i++, x += x_step, y += y_step, image.data += channels) {
            size_t left = (size_t)(x >> FIXED_BITS), top = (size_t)(y >> FIXED_BITS);
            bool inside = left < (size_t)image.width && top < (size_t)image.height;
            memcpy(image.data,
                   inside ? original + (top * image.width + left) * channels : warp->fill,
                   channels);
        }
    }
}

/* (x, y) lies within the image. Pixels have their centres at halves, and edge pixels repeat. */
static inline void interpolate(uint8_t *out, const hr_pixels *image, const uint8_t *original,
                               double x, double y, size_t channels)
{
    int64_t fine_x = (int64_t)((x + 0.5) * FIXED_ONE), fine_y = (int64_t)((y + 0.5) * FIXED_ONE);
    int right = (int)(fine_x >> FIXED_BITS), bottom = (int)(fine_y >> FIXED_BITS);
    size_t stride = image->width * channels;
    const uint8_t *upper = original + HR_MAX(bottom - 1, 0) * stride;
    const uint8_t *lower = original + HR_MIN(bottom, image->height - 1) * stride;
    size_t a = HR_MAX(right - 1, 0) * channels, b = HR_MIN(right, image->width - 1) * channels;
    int64_t across = fine_x & (FIXED_ONE - 1), down = fine_y & (FIXED_ONE - 1);
    for (size_t c = 0; c < channels; c++) {
        int64_t above = upper[a + c] * FIXED_ONE + (upper[b + c] - upper[a + c]) * across;
        int64_t below = lower[a + c] * FIXED_ONE + (lower[b + c] - lower[a + c]) * across;
        out[c] = (uint8_t)((above * FIXED_ONE + (below - above) * down) >> 2 * FIXED_BITS);
    }
}

static inline void warp_bilinear(hr_pixels image, const uint8_t *original, hr_warp warp,
                                 size_t channels)
{
    const double *m = warp.m;
    for (int row = 0; row < image.height; row++) {
        for (int i = 0; i < image.width; i++, image.data += channels) {
            double x = m[0] * (i + 0.5) + m[1] * (row + 0.5) + m[2];
            double y = m[3] * (i + 0.5) + m[4] * (row + 0.5) + m[5];
            if (x >= 0 && x < image.width && y >= 0 && y < image.height)
                interpolate(image.data, &image, original, x, y, channels);
            else
                memcpy(image.data, warp.fill, channels);
        }
    }
}

bool hr_apply_warp(const hr_pixels *image, const hr_warp *warp)
{
    const uint8_t *original = hr_pixels_copy(image);
    if (!original) return false;
    if (image->transform) hr_transform_warp(image->transform, warp->m);
    /* A constant count of channels makes the loops several times faster. */
    if (warp->bilinear && image->channels == 3)
        warp_bilinear(*image, original, *warp, 3);
    else if (warp->bilinear)
        warp_bilinear(*image, original, *warp, 1);
    else if (image->channels == 3)
        warp_nearest(*image, original, warp, 3);
    else
        warp_nearest(*image, original, warp, 1);
    return true;
}
