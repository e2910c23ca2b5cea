#include "parsers/image/targets/transform.h"

#include <string.h>

hr_image_transform hr_transform_identity(hr_size size)
{
    return (hr_image_transform){
        .stored = size, .output = size, .m = {1, 0, 0, 0, 1, 0}, .orientation = 1};
}

void hr_matrix_append(double m[6], const double next[6])
{
    for (int column = 0; column < 3; column++) {
        double x = m[column], y = m[3 + column];
        m[column] = next[0] * x + next[1] * y;
        m[3 + column] = next[3] * x + next[4] * y;
    }
    m[2] += next[2];
    m[5] += next[5];
}

static void add(hr_image_transform *transform, hr_move move)
{
    hr_matrix_append(transform->m, move.forward);
    transform->output = move.size;
    hr_move_log *log = transform->log;
    if (log && log->count++ < HR_MOST_MOVES) log->items[log->count - 1] = move;
}

void hr_transform_transpose(hr_image_transform *transform)
{
    hr_size size = {transform->output.height, transform->output.width};
    add(transform, (hr_move){HR_MOVE_TRANSPOSE, size, .forward = {0, 1, 0, 1, 0, 0}});
}

void hr_transform_flip(hr_image_transform *transform, bool across, bool down)
{
    hr_size size = transform->output;
    if (across)
        add(transform,
            (hr_move){HR_MOVE_FLIP_ACROSS, size, .forward = {-1, 0, size.width, 0, 1, 0}});
    if (down)
        add(transform,
            (hr_move){HR_MOVE_FLIP_DOWN, size, .forward = {1, 0, 0, 0, -1, size.height}});
}

void hr_transform_crop(hr_image_transform *transform, int left, int top, hr_size size)
{
    add(transform, (hr_move){HR_MOVE_CROP, size, .forward = {1, 0, -left, 0, 1, -top}});
}

void hr_transform_resize(hr_image_transform *transform, hr_size size)
{
    double across = (double)size.width / transform->output.width;
    double down = (double)size.height / transform->output.height;
    add(transform, (hr_move){HR_MOVE_RESIZE, size, .forward = {across, 0, 0, 0, down, 0}});
}

void hr_transform_warp_to(hr_image_transform *transform, const double backward[6], hr_size size)
{
    const double *b = backward;
    double determinant = b[0] * b[4] - b[1] * b[3];
    hr_move move = {HR_MOVE_WARP, size, .forward = {1, 0, -b[2], 0, 1, -b[5]}};
    hr_matrix_append(move.forward, (const double[6]){b[4] / determinant, -b[1] / determinant, 0,
                                                     -b[3] / determinant, b[0] / determinant, 0});
    memcpy(move.backward, backward, sizeof move.backward);
    add(transform, move);
}

void hr_transform_warp(hr_image_transform *transform, const double backward[6])
{
    hr_transform_warp_to(transform, backward, transform->output);
}
