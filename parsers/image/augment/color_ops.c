/* Changes of colour. They work on pieces that stay in cache, in loops that compilers vectorise. */
#include "parsers/image/augment/pixels.h"

#include <math.h>

/* In pixels: a few such buffers fit the first-level cache. */
#define PIECE ((size_t)1024)

/* Frozen: Pillow's weights of grey, which are 0.299, 0.587 and 0.114 of 65536. */
enum { LUMA_RED = 19595, LUMA_GREEN = 38470, LUMA_BLUE = 7471 };

void hr_luma(const hr_pixels *image, size_t first, size_t count, uint8_t *grey)
{
    if (image->channels == 1) {
        memcpy(grey, image->data + first, count);
        return;
    }
    uint8_t rgb[3][PIECE];
    for (size_t at = 0; at < count; at += PIECE) {
        size_t size = HR_MIN(PIECE, count - at);
        image->kernels->split((uint8_t *)rgb, PIECE, image->data + 3 * (first + at), size);
        for (size_t i = 0; i < size; i++)
            grey[at + i] = (uint8_t)((rgb[0][i] * LUMA_RED + rgb[1][i] * LUMA_GREEN +
                                      rgb[2][i] * LUMA_BLUE + 0x8000) >>
                                     16);
    }
}

static void blend_with_level(const hr_pixels *image, int level, double factor)
{
    uint8_t base[PIECE];
    memset(base, level, sizeof base);
    size_t size = hr_pixels_count(image) * image->channels;
    for (size_t at = 0; at < size; at += PIECE)
        image->kernels->blend(image->data + at, base, HR_MIN(PIECE, size - at), (float)factor);
}

void hr_adjust_brightness(const hr_pixels *image, double factor)
{
    blend_with_level(image, 0, factor);
}

void hr_adjust_contrast(const hr_pixels *image, double factor)
{
    uint8_t grey[PIECE];
    size_t count = hr_pixels_count(image);
    uint64_t total = 0;
    for (size_t at = 0; at < count; at += PIECE) {
        size_t size = HR_MIN(PIECE, count - at);
        hr_luma(image, at, size, grey);
        uint32_t sum = 0;
        for (size_t i = 0; i < size; i++) sum += grey[i];
        total += sum;
    }
    blend_with_level(image, (int)floor((double)total / (double)count + 0.5), factor);
}

void hr_adjust_saturation(const hr_pixels *image, double factor)
{
    uint8_t grey[PIECE], base[3 * PIECE];
    size_t count = hr_pixels_count(image);
    for (size_t at = 0; image->channels == 3 && at < count; at += PIECE) {
        size_t size = HR_MIN(PIECE, count - at);
        hr_luma(image, at, size, grey);
        image->kernels->merge(base, grey, 0, size);
        image->kernels->blend(image->data + 3 * at, base, 3 * size, (float)factor);
    }
}

/* A turn of hue is measured as 6 times the chroma, which needs no division. Frozen: levels have
 * four bits of fraction, and `turns` has 16. */
static void turn_hues(uint8_t rgb[3][PIECE], size_t count, uint16_t turns)
{
    for (size_t i = 0; i < count; i++) {
        int16_t r = rgb[0][i] * 16, g = rgb[1][i] * 16, b = rgb[2][i] * 16;
        int16_t top = HR_MAX(r, HR_MAX(g, b)), bottom = HR_MIN(r, HR_MIN(g, b));
        int16_t chroma = top - bottom, half = 3 * chroma, turn = 6 * chroma;
        int16_t green = 2 * chroma + b - r, blue = 4 * chroma + r - g, red = g - b;
        int16_t hue = r == top ? red : g == top ? green : blue;
        /* Half a turn is taken off, to stay within 16 bits. */
        hue = hue - half + (int16_t)((uint32_t)(uint16_t)turn * turns >> 16);
        for (int c = 0; c < 3; c++) {
            /* A channel is least at the hue opposite its own, and full from a third of a turn. */
            int16_t away = hue - 2 * c * chroma;
            away = away < 0 ? -away : away;
            away = away > half ? turn - away : away;
            away = away < 0 ? -away : away;
            int16_t rise = away - chroma;
            rise = HR_MAX(rise, 0);
            rise = HR_MIN(rise, chroma);
            rgb[c][i] = (uint8_t)((int16_t)(bottom + rise + 8) >> 4);
        }
    }
}

void hr_adjust_hue(const hr_pixels *image, double turns)
{
    uint8_t rgb[3][PIECE];
    size_t count = hr_pixels_count(image);
    for (size_t at = 0; image->channels == 3 && at < count; at += PIECE) {
        size_t size = HR_MIN(PIECE, count - at);
        image->kernels->split((uint8_t *)rgb, PIECE, image->data + 3 * at, size);
        turn_hues(rgb, size, (uint16_t)(int32_t)(turns * 65536));
        image->kernels->merge(image->data + 3 * at, (uint8_t *)rgb, PIECE, size);
    }
}

void hr_posterize(const hr_pixels *image, int bits)
{
    uint8_t *bytes = image->data, kept = (uint8_t)(0xFF00 >> bits);
    for (size_t i = 0, size = hr_pixels_count(image) * image->channels; i < size; i++)
        bytes[i] &= kept;
}

void hr_solarize(const hr_pixels *image, double threshold)
{
    uint8_t *bytes = image->data, least = (uint8_t)ceil(threshold);
    for (size_t i = 0, size = hr_pixels_count(image) * image->channels; i < size; i++)
        bytes[i] = bytes[i] < least ? bytes[i] : (uint8_t)~bytes[i];
}

void hr_raise_lower_half(const hr_pixels *image, int levels)
{
    uint8_t *bytes = image->data;
    for (size_t i = 0, size = hr_pixels_count(image) * image->channels; i < size; i++)
        bytes[i] += bytes[i] < 128 ? (uint8_t)levels : 0;
}

/* Changes a table that starts as the identity. `counts` is 0 outside of `low` to `high`. */
typedef void (*level_rule)(uint8_t table[256], const size_t counts[256], int low, int high);

static void map_levels(const hr_pixels *image, level_rule rule)
{
    size_t counts[3][256] = {0}, channels = image->channels;
    uint8_t tables[3][256], *end = image->data + hr_pixels_count(image) * channels;
    for (const uint8_t *at = image->data; at < end; at += channels) {
        counts[0][at[0]]++;
        if (channels == 3) {
            counts[1][at[1]]++;
            counts[2][at[2]]++;
        }
    }
    for (size_t c = 0; c < channels; c++) {
        int low = 0, high = 255;
        while (low < high && !counts[c][low]) low++;
        while (low < high && !counts[c][high]) high--;
        for (int level = 0; level < 256; level++) tables[c][level] = (uint8_t)level;
        if (low < high) rule(tables[c], counts[c], low, high);
    }
    for (uint8_t *at = image->data; at < end; at += channels) {
        at[0] = tables[0][at[0]];
        if (channels == 3) {
            at[1] = tables[1][at[1]];
            at[2] = tables[2][at[2]];
        }
    }
}

static void stretch_levels(uint8_t table[256], const size_t counts[256], int low, int high)
{
    (void)counts;
    double scale = 255.0 / (high - low);
    for (int level = low; level <= high; level++)
        table[level] = (uint8_t)(level * scale - low * scale);
}

static void spread_levels(uint8_t table[256], const size_t counts[256], int low, int high)
{
    size_t below_top = 0;
    for (int level = low; level < high; level++) below_top += counts[level];
    size_t step = below_top / 255, passed = step / 2;
    for (int level = low; step && level <= high; passed += counts[level++])
        table[level] = (uint8_t)HR_MIN(passed / step, 255);
}

void hr_autocontrast(const hr_pixels *image)
{
    map_levels(image, stretch_levels);
}

void hr_equalize(const hr_pixels *image)
{
    map_levels(image, spread_levels);
}
