#include "ops/common/broadcast.h"

hr_broadcast hr_broadcast_of(const hr_tensor *large, const int64_t *small)
{
    hr_broadcast walk = {.rows = 1, .width = 1, .moves = true};
    int64_t stride = 1;
    for (int d = large->rank; d--; stride *= small[d]) {
        int64_t size = large->shape[d];
        bool moves = small[d] == size;
        if (size == 1) continue;
        if (walk.width == 1) walk.moves = moves;
        if (!walk.rank && moves == walk.moves) {
            walk.width *= size;
            continue;
        }
        walk.rows *= size;
        if (walk.rank && moves == (walk.strides[walk.rank - 1] != 0)) {
            walk.sizes[walk.rank - 1] *= size;
        } else {
            walk.sizes[walk.rank] = size;
            walk.strides[walk.rank++] = moves ? stride : 0;
        }
    }
    if (!walk.width) walk.rows = 0;
    return walk;
}

double hr_sum_floats(const float *values, int64_t count)
{
    enum { LANES = 8 };
    double lanes[LANES] = {0}, total = 0;
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (int lane = 0; lane < LANES; lane++) lanes[lane] += values[i + lane];
    for (; i < count; i++) total += values[i];
    for (int lane = 0; lane < LANES; lane++) total += lanes[lane];
    return total;
}

void hr_broadcast_reduce(const hr_broadcast *walk, const float *large, float *small, int64_t count)
{
    memset(small, 0, (size_t)count * sizeof *small);
    for (int64_t row = 0; row < walk->rows; row++, large += walk->width) {
        float *total = small + hr_broadcast_start(walk, row);
        if (walk->moves) {
            HR_EACH(i, walk->width) total[i] += large[i];
        } else {
            *total += (float)hr_sum_floats(large, walk->width);
        }
    }
}
