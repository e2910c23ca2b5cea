/* Sampling an image along a line at any slant, of which a warp does one for each row. */
#pragma once

#include "parsers/image/render/filter.h"

/* Frozen: warped pixels depend on these precisions. A coordinate has so many bits of fraction, of
 * which the first few choose a row of weights. */
#define HR_SLANT_BITS 24
#define HR_SLANT_PHASE_BITS 10
/* The weights of a row add up to 1 in so many bits. A sum across then drops some, to fit 16. */
#define HR_SLANT_WEIGHT_BITS 14
#define HR_SLANT_DROPPED_BITS 8
#define HR_SLANT_FINAL_BITS (2 * HR_SLANT_WEIGHT_BITS - HR_SLANT_DROPPED_BITS)

typedef struct hr_slant {
    const uint8_t *pixels; /* interleaved, and followed by 16 readable bytes */
    size_t stride;
    int64_t x, y; /* of the first sample's top left tap */
    int64_t x_step, y_step;
    hr_interpolation interpolation;
} hr_slant;

/* By phase, for each tap. Bilinear has two, and then zeros. */
typedef int16_t hr_slant_weights[1 << HR_SLANT_PHASE_BITS][4];
extern const hr_slant_weights hr_bilinear_weights, hr_bicubic_weights;

static inline size_t hr_slant_phase(int64_t coordinate)
{
    return coordinate >> (HR_SLANT_BITS - HR_SLANT_PHASE_BITS) & ((1 << HR_SLANT_PHASE_BITS) - 1);
}

static inline const uint8_t *hr_slant_first_tap(const hr_slant *line, size_t channels)
{
    return line->pixels + (line->y >> HR_SLANT_BITS) * line->stride +
           (line->x >> HR_SLANT_BITS) * channels;
}

/* `count` samples, to planes that lie `pitch` apart. */
void hr_slant_rgb(uint8_t *planes, size_t pitch, const hr_slant *line, size_t count);
void hr_slant_rgb_avx2(uint8_t *planes, size_t pitch, const hr_slant *line, size_t count);
void hr_slant_grey(uint8_t *plane, const hr_slant *line, size_t count);
