/* Pictures whose pixels are not 1 or 3 bytes. Their source has read_raster() in place of read(). */
#pragma once

#include "parsers/image/picture.h"

/* A source of these pixels, which must outlive it. They may be plain ones too, if they have no
 * gaps. NULL when out of memory. */
hr_image_source *hr_raster_source(hr_raster pixels, int width, int height, hr_arena *arena);

/* For picture.c and warp.c, whose functions take pictures of both kinds. */
hr_status hr_raster_picture_render(const hr_picture *picture, hr_target target, hr_error *err);
hr_status hr_raster_picture_transpose(hr_picture *picture, hr_error *err);
