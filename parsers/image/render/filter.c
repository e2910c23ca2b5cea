#include "parsers/image/render/filter.h"

#include <math.h>
#include <string.h>

static double shape_at(hr_interpolation interpolation, double distance)
{
    double x = fabs(distance);
    if (interpolation == HR_BILINEAR) return (1 - x + fabs(1 - x)) * 0.5; /* or 0 from 1 on */
    if (interpolation == HR_NEAREST) return 1;
    if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
    return x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
}

static double centre_of(const hr_scaling *scaling, int output)
{
    return scaling->start + (scaling->first + output + 0.5) * scaling->scale;
}

static int first_tap(const hr_scaling *scaling, int output)
{
    return HR_MAX((int)(centre_of(scaling, output) - scaling->support + 0.5), scaling->low);
}

static int end_of_taps(const hr_scaling *scaling, int output)
{
    return HR_MIN((int)(centre_of(scaling, output) + scaling->support + 0.5), scaling->high);
}

void hr_scaling_measure(hr_scaling *scaling)
{
    scaling->scale = scaling->length / scaling->scaled;
    scaling->widening = scaling->interpolation == HR_NEAREST ? 1 : HR_MAX(scaling->scale, 1);
    scaling->support = (scaling->interpolation == HR_BICUBIC ? 2 : 1) * scaling->widening;
    scaling->low = (int)scaling->start;
    scaling->high = (int)ceil(scaling->start + scaling->length);
    scaling->from = first_tap(scaling, 0);
    scaling->span = end_of_taps(scaling, scaling->count - 1) - scaling->from;
}

static void place_taps(hr_filter *filter, hr_scaling scaling)
{
    int count = filter->count, taps = 0;
    for (int i = 0; i < count; i++) {
        int start = first_tap(&scaling, i), length = end_of_taps(&scaling, i) - start;
        filter->starts[i] = start - scaling.from;
        filter->lengths[i] = length;
        taps = HR_MAX(taps, length);
    }
    filter->taps = taps;
}

/* Pillow adds the scale up, and its rounding decides the centres that fall between two pixels. */
static void place_nearest(hr_filter *filter, const hr_scaling *scaling)
{
    double centre = scaling->start + scaling->scale * 0.5;
    for (int i = -scaling->first; i < filter->count; i++) {
        if (i >= 0) {
            filter->starts[i] = HR_MIN((int)centre - scaling->from, scaling->span - 1);
            filter->lengths[i] = 1;
        }
        centre += scaling->scale;
    }
    filter->taps = 1;
}

/* Frozen: the order of the operations is Pillow's, since it decides the last bit. The loops go over
 * a group's outputs, so that they are vectorised, and a tap past an output's last weighs 0. */
static inline void weigh_group(const hr_filter *filter, const hr_scaling *scaling,
                               hr_interpolation interpolation, int first,
                               double (*restrict exact)[HR_FILTER_GROUP])
{
    const int *starts = filter->starts + first, *lengths = filter->lengths + first;
    int taps = filter->taps;
    double narrowing = 1 / scaling->widening;
    double centres[HR_FILTER_GROUP], totals[HR_FILTER_GROUP];
    for (int i = 0; i < HR_FILTER_GROUP; i++) {
        centres[i] = centre_of(scaling, first + i);
        totals[i] = !lengths[i]; /* an output that only pads must not divide by 0 */
    }
    for (int t = 0; t < taps; t++) {
        for (int i = 0; i < HR_FILTER_GROUP; i++) {
            double distance = (scaling->from + starts[i] + t - centres[i] + 0.5) * narrowing;
            exact[t][i] =
                shape_at(interpolation, distance) * (double)((unsigned)(t - lengths[i]) >> 31);
            totals[i] += exact[t][i];
        }
    }
    int32_t *weights = filter->weights + (size_t)first * taps;
    for (int t = 0; t < taps; t++) {
        int32_t rounded[HR_FILTER_GROUP];
        for (int i = 0; i < HR_FILTER_GROUP; i++) {
            double weight = exact[t][i] / totals[i] * (1 << HR_WEIGHT_BITS);
            rounded[i] = (int32_t)(weight + copysign(0.5, weight));
        }
        for (int i = 0; i < HR_FILTER_GROUP; i++) weights[(size_t)i * taps + t] = rounded[i];
    }
}

static void weigh_taps(const hr_filter *filter, const hr_scaling *scaling, void *exact)
{
    for (int first = 0; first < filter->count; first += HR_FILTER_GROUP) {
        if (scaling->interpolation == HR_BILINEAR)
            weigh_group(filter, scaling, HR_BILINEAR, first, exact);
        else
            weigh_group(filter, scaling, scaling->interpolation, first, exact);
    }
}

bool hr_filter_init(hr_filter *filter, const hr_scaling *scaling, hr_arena *arena)
{
    int padded = hr_round_up(scaling->count, HR_FILTER_GROUP);
    *filter = (hr_filter){.count = scaling->count};
    filter->starts = hr_arena_calloc(arena, padded, sizeof(int));
    filter->lengths = hr_arena_calloc(arena, padded, sizeof(int));
    if (!filter->starts || !filter->lengths) return false;
    if (scaling->interpolation == HR_NEAREST)
        place_nearest(filter, scaling);
    else
        place_taps(filter, *scaling);
    for (int i = filter->count; i < padded; i++) filter->starts[i] = filter->starts[i - 1];

    filter->weights = hr_arena_calloc(arena, (size_t)padded * filter->taps, sizeof(int32_t));
    void *exact = hr_arena_alloc(arena, filter->taps * sizeof(double[HR_FILTER_GROUP]));
    if (!filter->weights || !exact) return false;
    weigh_taps(filter, scaling, exact);
    return true;
}

void hr_filter_exact_weights(const hr_filter *filter, const hr_scaling *scaling, double *weights)
{
    double narrowing = 1 / scaling->widening;
    for (int i = 0; i < filter->count; i++, weights += filter->taps) {
        double centre = centre_of(scaling, i), total = 0;
        for (int t = 0; t < filter->lengths[i]; t++) {
            double distance = (scaling->from + filter->starts[i] + t - centre + 0.5) * narrowing;
            total += weights[t] = shape_at(scaling->interpolation, distance);
        }
        for (int t = 0; t < filter->lengths[i]; t++) weights[t] /= total;
    }
}

static void store_digits(void *packed, size_t at, size_t stride, int digits, int32_t weight)
{
    if (digits == 2) {
        int16_t *words = packed;
        words[at] = (int16_t)(weight & ((1 << HR_WEIGHT_SPLIT) - 1));
        words[at + stride] = (int16_t)(weight >> HR_WEIGHT_SPLIT);
        return;
    }
    uint32_t balanced = ((uint32_t)weight + HR_DIGIT_BIAS) ^ HR_DIGIT_BIAS;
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
        if (++member == group) {
            member = 0;
            group_at += per_group;
        }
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
