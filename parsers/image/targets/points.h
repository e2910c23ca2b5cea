/* Boxes and keypoints through the moves of one step. They are doubles in between. */
#pragma once

#include "core/step/followers.h"
#include "parsers/image/targets/transform.h"

/* To and from x1, y1, x2, y2. */
void hr_box_to_corners(hr_box_format format, double box[4]);
void hr_box_from_corners(hr_box_format format, double box[4]);

/* Makes the corners those of the smallest box around the moved one, and clips that. */
void hr_box_move(double corners[4], const hr_move *move);
void hr_box_clip(double corners[4], hr_size size);

/* Clears `shows` for each box that ends up less than a pixel wide or high. */
void hr_boxes_move(float *boxes, size_t count, hr_box_format format, const hr_move_log *log,
                   bool *shows);

/* A point that is not visible, or leaves the image, becomes three zeros. */
void hr_keypoints_move(float *points, size_t count, const hr_move_log *log);
/* Whether the moves together turn a left hand into a right one. */
bool hr_moves_mirror(const hr_move_log *log);
/* `pairs` are numbers below `per_object`. */
void hr_keypoints_swap(float *points, size_t count, size_t per_object, hr_ints pairs);
