/* Where an image's stored pixels have gone, after all of its geometric steps together.
 *
 * Coordinates are continuous, from the top left corner: pixel (i, j) covers i to i + 1 across and j
 * to j + 1 down. So the corners of a box map as they are, and a pixel's centre lies at halves.
 *
 * It says where a point would lie, not whether it shows. A point may fall outside the output, and
 * one that a crop removed may come back inside, among padding. */
#pragma once

#include <stdbool.h>

typedef struct hr_size {
    int width, height; /* at bind time, HR_VARIES if unknown */
} hr_size;

typedef struct hr_image_transform {
    hr_size stored; /* as the file has it, before any turning by EXIF */
    hr_size output;
    /* The stored point (x, y) is the output's (m[0] x + m[1] y + m[2], m[3] x + m[4] y + m[5]). */
    double m[6];
} hr_image_transform;

hr_image_transform hr_transform_identity(hr_size size);

/* Each of these adds a step after those so far. */
void hr_transform_transpose(hr_image_transform *transform);
void hr_transform_flip(hr_image_transform *transform, bool across, bool down);
/* The window may reach outside the image. */
void hr_transform_crop(hr_image_transform *transform, int left, int top, hr_size size);
void hr_transform_resize(hr_image_transform *transform, hr_size size);
/* `backward` is laid out like `m`, but leads from each new point to the one whose colour it takes.
 * It must have an inverse. The size stays. */
void hr_transform_warp(hr_image_transform *transform, const double backward[6]);
