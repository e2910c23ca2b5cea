/* Where an image's stored pixels have gone, after all of its geometric steps together.
 *
 * Coordinates are continuous, from the top left corner: pixel (i, j) covers i to i + 1 across and j
 * to j + 1 down. So the corners of a box map as they are, and a pixel's centre lies at halves.
 *
 * It says where a point would lie, not whether it shows. A point may fall outside the output, and
 * one that a crop removed may come back inside, among padding. What must not do so
 * takes the moves one by one, from the log. */
#pragma once

#include "parsers/image/render/size.h"

#include <stdbool.h>

/* Of one step. A policy of 100 operations has the most. */
#define HR_MOST_MOVES 128

typedef enum hr_move_kind {
    HR_MOVE_TRANSPOSE,
    HR_MOVE_FLIP_ACROSS,
    HR_MOVE_FLIP_DOWN,
    HR_MOVE_CROP,
    HR_MOVE_RESIZE,
    HR_MOVE_WARP
} hr_move_kind;

/* What it puts outside its `size` is gone. */
typedef struct hr_move {
    hr_move_kind kind;
    hr_size size;
    double forward[6];  /* laid out like a transform's `m` */
    double backward[6]; /* only of a warp */
} hr_move;

typedef struct hr_move_log {
    int count; /* it goes on counting where there is no more room */
    hr_move items[HR_MOST_MOVES];
} hr_move_log;

typedef struct hr_image_transform {
    hr_size stored; /* as the file has it, before any turning by EXIF */
    hr_size output;
    /* The stored point (x, y) is the output's (m[0] x + m[1] y + m[2], m[3] x + m[4] y + m[5]). */
    double m[6];
    int orientation;  /* the file's EXIF tag, 1 to 8, whether or not the decoder heeded it */
    hr_move_log *log; /* NULL unless the step that is running carries targets */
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
void hr_transform_warp_to(hr_image_transform *transform, const double backward[6], hr_size size);

/* Makes `m` do `next` after what it did. */
void hr_matrix_append(double m[6], const double next[6]);
