/* Pixels of any type and any number of bands. */
#pragma once

#include "core/tensor/dtype.h"

#include <stddef.h>
#include <stdint.h>

#define HR_MAX_BANDS 1024

/* The bands of a pixel are neighbours, and need not be aligned. */
typedef struct hr_raster {
    const uint8_t *data;   /* the top left pixel */
    ptrdiff_t right, down; /* the bytes to the next pixel and to the next row; may be negative */
    int bands;
    hr_dtype dtype;
} hr_raster;

/* Of pixels that lie one after the other, in rows of `width`. */
static inline hr_raster hr_raster_of(const void *data, int width, int bands, hr_dtype dtype)
{
    ptrdiff_t pixel = bands * (ptrdiff_t)hr_item_size(dtype);
    return (hr_raster){data, pixel, width * pixel, bands, dtype};
}

/* The same pixels, from (x, y) on. */
static inline hr_raster hr_raster_at(hr_raster raster, int x, int y)
{
    raster.data += y * raster.down + x * raster.right;
    return raster;
}

/* Whether the render's kernels take such pixels. */
static inline bool hr_is_plain_pixel(hr_dtype dtype, int bands)
{
    return dtype == HR_UINT8 && (bands == 1 || bands == 3);
}

/* Gives the values of the first `count` pixels. */
void hr_raster_load(hr_raster raster, int count, double *values);
/* Integers are rounded away from 0 at a half, and are kept within their type. */
void hr_raster_store(const double *values, size_t count, hr_dtype dtype, void *out);
