#include "parsers/image/targets/points.h"

/* A side of exactly one pixel, or a point on the border, must not be lost to rounding. */
#define SLACK 1e-3

static void swap_axes(double box[4])
{
    memcpy(box, (double[4]){box[1], box[0], box[3], box[2]}, sizeof(double[4]));
}

void hr_box_to_corners(hr_box_format format, double box[4])
{
    if (format == HR_YXYX) swap_axes(box);
    for (int axis = 0; axis < 2; axis++) {
        if (format == HR_CXCYWH) box[axis] -= box[2 + axis] / 2;
        if (format == HR_CXCYWH || format == HR_XYWH) box[2 + axis] += box[axis];
    }
}

void hr_box_from_corners(hr_box_format format, double box[4])
{
    if (format == HR_YXYX) swap_axes(box);
    for (int axis = 0; axis < 2; axis++) {
        if (format == HR_CXCYWH || format == HR_XYWH) box[2 + axis] -= box[axis];
        if (format == HR_CXCYWH) box[axis] += box[2 + axis] / 2;
    }
}

static double clamp(double value, int most)
{
    return value > 0 ? HR_MIN(value, most) : 0;
}

void hr_box_clip(double corners[4], hr_size size)
{
    for (int i = 0; i < 4; i++) corners[i] = clamp(corners[i], i % 2 ? size.height : size.width);
}

void hr_box_move(double corners[4], const hr_move *move)
{
    double moved[4];
    for (size_t axis = 0; axis < 2; axis++) {
        const double *row = move->forward + 3 * axis;
        double left = row[0] * corners[0], right = row[0] * corners[2];
        double top = row[1] * corners[1], bottom = row[1] * corners[3];
        moved[axis] = HR_MIN(left, right) + HR_MIN(top, bottom) + row[2];
        moved[2 + axis] = HR_MAX(left, right) + HR_MAX(top, bottom) + row[2];
    }
    hr_box_clip(moved, move->size);
    memcpy(corners, moved, sizeof moved);
}

static bool has_sides(const double corners[4], double least)
{
    return corners[2] - corners[0] > least && corners[3] - corners[1] > least;
}

void hr_boxes_move(float *boxes, size_t count, hr_box_format format, const hr_move_log *log,
                   bool *shows)
{
    for (size_t i = 0; i < count; i++, boxes += 4) {
        double box[4] = {boxes[0], boxes[1], boxes[2], boxes[3]};
        hr_box_to_corners(format, box);
        /* A rotation would give an area again to what has been clipped to a line. */
        for (int m = 0; m < log->count && has_sides(box, 0); m++) hr_box_move(box, &log->items[m]);
        if (!has_sides(box, 1 - SLACK)) shows[i] = false;
        hr_box_from_corners(format, box);
        for (int c = 0; c < 4; c++) boxes[c] = (float)box[c];
    }
}

static bool lies_within(double value, int most)
{
    return value >= -SLACK && value <= most + SLACK;
}

void hr_keypoints_move(float *points, size_t count, const hr_move_log *log)
{
    for (size_t i = 0; i < count; i++, points += 3) {
        double x = points[0], y = points[1];
        bool shows = points[2] > 0;
        for (const hr_move *move = log->items; shows && move < log->items + log->count; move++) {
            const double *m = move->forward;
            double across = m[0] * x + m[1] * y + m[2], down = m[3] * x + m[4] * y + m[5];
            shows = lies_within(across, move->size.width) && lies_within(down, move->size.height);
            x = clamp(across, move->size.width);
            y = clamp(down, move->size.height);
        }
        points[0] = shows ? (float)x : 0;
        points[1] = shows ? (float)y : 0;
        if (!shows) points[2] = 0;
    }
}

bool hr_moves_mirror(const hr_move_log *log)
{
    bool mirror = false;
    for (int i = 0; i < log->count; i++) {
        const double *m = log->items[i].forward;
        if (m[0] * m[4] < m[1] * m[3]) mirror = !mirror;
    }
    return mirror;
}

void hr_keypoints_swap(float *points, size_t count, size_t per_object, hr_ints pairs)
{
    for (size_t first = 0; first < count; first += per_object) {
        for (size_t i = 0; i + 1 < pairs.count; i += 2) {
            float *left = points + 3 * (first + (size_t)pairs.items[i]);
            float *right = points + 3 * (first + (size_t)pairs.items[i + 1]);
            float kept[3];
            memcpy(kept, left, sizeof kept);
            memmove(left, right, sizeof kept);
            memcpy(right, kept, sizeof kept);
        }
    }
}
