/* Geometry that a view cannot express. The picture so far becomes a source, so only the part that
 * shows in the end is decoded and warped. */
#pragma once

#include "core/math/elementary.h"
#include "parsers/image/picture.h"

/* The point (x, y) takes the colour at (b[0] x + b[1] y + b[2], b[3] x + b[4] y + b[5]), or `fill`
 * if that lies outside. Each of the four factors is within 4096, and together they have an inverse.
 *
 * Nothing is antialiased. Nearest pixels are those of Pillow's `transform`, and the others are
 * within a level of it. */
hr_status hr_picture_warp(hr_picture *picture, const double backward[6],
                          hr_interpolation interpolation, const uint8_t fill[3], hr_error *err);
/* Swaps the axes. */
hr_status hr_picture_transpose(hr_picture *picture, hr_error *err);
