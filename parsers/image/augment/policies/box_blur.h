#pragma once

#include "parsers/image/augment/pixels.h"

/* Pillow's GaussianBlur, which is three box filters along each axis. False when out of memory. */
bool hr_box_blur(const hr_pixels *image, double deviation);
