/* Up to four pictures around a point, as one source of pixels. Each is computed only as far as it
 * shows in the window that is read. */
#pragma once

#include "parsers/image/picture.h"

/* Upper left, upper right, lower left and lower right. */
#define HR_COLLAGE_TILES 4

typedef struct hr_collage_tile {
    hr_picture picture; /* of the size of `place`, unless that is empty */
    hr_rect place;
} hr_collage_tile;

typedef struct hr_collage hr_collage;
struct hr_collage {
    hr_image_source base;
    hr_collage_tile tiles[HR_COLLAGE_TILES];
    int seam; /* the first row below the upper tiles */
    uint8_t fill[3];
    /* Is told of a tile that has failed. */
    void (*blame)(const hr_collage *collage, int tile, hr_error *err);
};

/* Makes `base` a source. It reads every tile, even one that does not show, since it may be bad. */
void hr_collage_init(hr_collage *collage, hr_size size, int channels);

/* Zeroed if they have nothing in common. */
hr_rect hr_rect_overlap(hr_rect a, hr_rect b);
