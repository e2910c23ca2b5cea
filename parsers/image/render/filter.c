#include "parsers/image/render/filter.h"

#include <math.h>
#include <string.h>

static double shape_at(hr_interpolation interpolation, double distance)
{
    double x = fabs(distance);
    if (interpolation == HR_BILINEAR) return x < 1 ? 1 - x : 0;
    if (interpolation == HR_NEAREST) return 1;
    if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
    return x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
}

static double centre_of(const hr_stretch *stretch, int output)
{
    return stretch->start + (stretch->first + output + 0.5) * stretch->scale;
}

static int first_tap(const hr_stretch *stretch, int output)
{
    return HR_MAX((int)(centre_of(stretch, output) - stretch->support + 0.5), stretch->low);
}

static int end_of_taps(const hr_stretch *stretch, int output)
{
    return HR_MIN((int)(centre_of(stretch, output) + stretch->support + 0.5), stretch->high);
}

void hr_stretch_measure(hr_stretch *stretch)
{
    stretch->scale = stretch->length / stretch->scaled;
    stretch->widening = stretch->interpolation == HR_NEAREST ? 1 : HR_MAX(stretch->scale, 1);
    stretch->support = (stretch->interpolation == HR_BICUBIC ? 2 : 1) * stretch->widening;
    stretch->low = (int)stretch->start;
    stretch->high = (int)ceil(stretch->start + stretch->length);
    stretch->from = first_tap(stretch, 0);
    stretch->span = end_of_taps(stretch, stretch->count - 1) - stretch->from;
}

static void place_taps(hr_filter *filter, const hr_stretch *stretch)
{
    for (int i = 0; i < filter->count; i++) {
        int start = first_tap(stretch, i), length = end_of_taps(stretch, i) - start;
        filter->starts[i] = start - stretch->from;
        filter->lengths[i] = length;
        filter->taps = HR_MAX(filter->taps, length);
    }
}

/* Pillow adds the scale up, and its rounding decides the centres that fall between two pixels. */
static void place_nearest(hr_filter *filter, const hr_stretch *stretch)
{
    double centre = stretch->start + stretch->scale * 0.5;
    for (int i = -stretch->first; i < filter->count; i++) {
        if (i >= 0) {
            filter->starts[i] = HR_MIN((int)centre - stretch->from, stretch->span - 1);
            filter->lengths[i] = 1;
        }
        centre += stretch->scale;
    }
    filter->taps = 1;
}

/* The order of the operations is Pillow's, since it decides the last bit. */
static void weigh_taps(hr_filter *filter, const hr_stretch *stretch, double *exact)
{
    double narrowing = 1 / stretch->widening;
    for (int i = 0; i < filter->count; i++) {
        double centre = centre_of(stretch, i), total = 0;
        int start = stretch->from + filter->starts[i], length = filter->lengths[i];
        for (int t = 0; t < length; t++) {
            exact[t] = shape_at(stretch->interpolation, (start + t - centre + 0.5) * narrowing);
            total += exact[t];
        }
        int32_t *weights = filter->weights + (size_t)i * filter->taps;
        for (int t = 0; t < length; t++) {
            double weight = exact[t] / total * (1 << HR_WEIGHT_BITS);
            weights[t] = (int32_t)(weight + copysign(0.5, weight));
        }
    }
}

bool hr_filter_init(hr_filter *filter, const hr_stretch *stretch, hr_arena *arena)
{
    int padded = hr_round_up(stretch->count, HR_FILTER_GROUP);
    *filter = (hr_filter){.count = stretch->count};
    filter->starts = hr_arena_calloc(arena, padded, sizeof(int));
    filter->lengths = hr_arena_calloc(arena, padded, sizeof(int));
    if (!filter->starts || !filter->lengths) return false;
    if (stretch->interpolation == HR_NEAREST)
        place_nearest(filter, stretch);
    else
        place_taps(filter, stretch);
    for (int i = filter->count; i < padded; i++) filter->starts[i] = filter->starts[i - 1];

    filter->weights = hr_arena_calloc(arena, (size_t)padded * filter->taps, sizeof(int32_t));
    double *exact = hr_arena_alloc(arena, filter->taps * sizeof *exact);
    if (!filter->weights || !exact) return false;
    weigh_taps(filter, stretch, exact);
    return true;
}

static void store_digits(void *packed, size_t at, size_t stride, int digits, int32_t weight)
{
    if (digits == 2) {
        int16_t *words = packed;
        words[at] = (int16_t)(weight & ((1 << HR_WEIGHT_SPLIT) - 1));
        words[at + stride] = (int16_t)(weight >> HR_WEIGHT_SPLIT);
        return;
    }
    /* The bias carries into the next digit wherever one has to be negative. */
    uint32_t balanced = ((uint32_t)weight + 0x808080) ^ 0x808080;
    uint8_t *bytes = packed;
    for (int d = 0; d < 3; d++) bytes[at + d * stride] = (uint8_t)(balanced >> 8 * d);
}

bool hr_filter_pack(hr_filter *filter, int group, int run, int digits, hr_arena *arena)
{
    size_t stride = (size_t)group * run;
    size_t per_group = hr_ceil_div(filter->taps, run) * stride * digits;
    void *packed =
        hr_arena_calloc(arena, hr_ceil_div(filter->count, group) * per_group, digits == 2 ? 2 : 1);
    if (!packed) return false;
    size_t group_at = 0;
    for (int i = 0, member = 0; i < filter->count; i++) {
        const int32_t *weights = filter->weights + (size_t)i * filter->taps;
        size_t at = group_at + (size_t)member * run;
        for (int left = filter->lengths[i]; left > 0; left -= run, at += stride * digits)
            for (int t = 0; t < HR_MIN(left, run); t++)
                store_digits(packed, at + t, stride, digits, *weights++);
        if (++member == group) member = 0, group_at += per_group;
    }
    filter->packed = packed;
    return true;
}

int hr_filter_reach(const hr_filter *filter, int group)
{
    int reach = 0;
    for (int i = 0; i < filter->count; i += group)
        reach = HR_MAX(reach, filter->starts[i + group - 1] - filter->starts[i]);
    return reach;
}
