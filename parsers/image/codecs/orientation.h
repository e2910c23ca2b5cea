/* The eight ways in which EXIF and TIFF say that an image is to be turned. */
#pragma once

#include "parsers/image/picture.h"

/* First the axes are swapped, and then they may run backwards. */
typedef struct hr_orientation {
    bool transposed, x_from_end, y_from_end;
} hr_orientation;

static inline hr_orientation hr_orientation_of(int number)
{
    return (hr_orientation){number >= 5, number == 2 || number == 3 || number == 6 || number == 7,
                            number == 3 || number == 4 || number == 7 || number == 8};
}

/* Where a window of the upright image, which has that size, is stored. */
static inline hr_rect hr_stored_window(hr_orientation turn, hr_size upright, hr_rect w)
{
    if (turn.x_from_end) w.x = upright.width - w.x - w.width;
    if (turn.y_from_end) w.y = upright.height - w.y - w.height;
    return turn.transposed ? (hr_rect){w.y, w.x, w.height, w.width} : w;
}

/* Stored pixels as they look upright, where they have that size. */
static inline hr_raster hr_upright_raster(hr_orientation turn, hr_raster stored, hr_size upright)
{
    hr_raster raster = stored;
    if (turn.transposed) {
        raster.right = stored.down;
        raster.down = stored.right;
    }
    raster = hr_raster_at(raster, turn.x_from_end ? upright.width - 1 : 0,
                          turn.y_from_end ? upright.height - 1 : 0);
    if (turn.x_from_end) raster.right = -raster.right;
    if (turn.y_from_end) raster.down = -raster.down;
    return raster;
}
