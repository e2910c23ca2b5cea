#include "parsers/image/transform.h"

hr_image_transform hr_transform_identity(hr_size size)
{
    return (hr_image_transform){size, size, {1, 0, 0, 0, 1, 0}};
}

static void append(hr_image_transform *transform, const double next[6])
{
    double *m = transform->m;
    for (int column = 0; column < 3; column++) {
        double x = m[column], y = m[3 + column];
        m[column] = next[0] * x + next[1] * y;
        m[3 + column] = next[3] * x + next[4] * y;
    }
    m[2] += next[2];
    m[5] += next[5];
}

void hr_transform_transpose(hr_image_transform *transform)
{
    append(transform, (const double[6]){0, 1, 0, 1, 0, 0});
    transform->output = (hr_size){transform->output.height, transform->output.width};
}

void hr_transform_flip(hr_image_transform *transform, bool across, bool down)
{
    if (across) append(transform, (const double[6]){-1, 0, transform->output.width, 0, 1, 0});
    if (down) append(transform, (const double[6]){1, 0, 0, 0, -1, transform->output.height});
}

void hr_transform_crop(hr_image_transform *transform, int left, int top, hr_size size)
{
    append(transform, (const double[6]){1, 0, -left, 0, 1, -top});
    transform->output = size;
}

void hr_transform_resize(hr_image_transform *transform, hr_size size)
{
    double across = (double)size.width / transform->output.width;
    double down = (double)size.height / transform->output.height;
    append(transform, (const double[6]){across, 0, 0, 0, down, 0});
    transform->output = size;
}

void hr_transform_warp(hr_image_transform *transform, const double backward[6])
{
    const double *b = backward;
    double determinant = b[0] * b[4] - b[1] * b[3];
    append(transform, (const double[6]){1, 0, -b[2], 0, 1, -b[5]});
    append(transform, (const double[6]){b[4] / determinant, -b[1] / determinant, 0,
                                        -b[3] / determinant, b[0] / determinant, 0});
}
