/* The points whose colours a warp's pixels take. An image and its masks share this arithmetic. */
#pragma once

#include "parsers/image/render/size.h"
#include "parsers/image/render/slant.h"

#include <math.h>

/* Frozen: for nearest pixels Pillow has so many bits of fraction, while coordinates fit. */
#define HR_PILLOW_BITS 16
#define HR_PILLOW_MAX_SIDE 32767

/* With HR_SLANT_BITS of fraction. Being whole numbers, these give a pixel the same point whatever
 * window it is in. */
typedef struct hr_coordinate {
    int64_t first, by_column, by_row;
} hr_coordinate;

typedef struct hr_sampling {
    hr_coordinate x, y;
} hr_sampling;

static inline int64_t hr_coordinate_at(hr_coordinate c, int64_t column, int64_t row)
{
    return c.first + column * c.by_column + row * c.by_row;
}

static inline int64_t hr_round_to_bits(double value, int bits)
{
    return (int64_t)floor(value * (1 << bits) + 0.5) * ((int64_t)1 << (HR_SLANT_BITS - bits));
}

/* Pixels have their centres at halves. */
static inline hr_coordinate hr_coordinate_of(const double row[3], int bits)
{
    return (hr_coordinate){hr_round_to_bits(row[2] + row[0] * 0.5 + row[1] * 0.5, bits),
                           hr_round_to_bits(row[0], bits), hr_round_to_bits(row[1], bits)};
}

/* `size` is that of the result. */
static inline hr_sampling hr_sampling_of(const double backward[6], hr_size size, bool nearest)
{
    bool slants = backward[1] != 0 || backward[3] != 0;
    bool fits = size.width <= HR_PILLOW_MAX_SIDE && size.height <= HR_PILLOW_MAX_SIDE;
    int bits = nearest && slants && fits ? HR_PILLOW_BITS : HR_SLANT_BITS;
    return (hr_sampling){hr_coordinate_of(backward, bits), hr_coordinate_of(backward + 3, bits)};
}
