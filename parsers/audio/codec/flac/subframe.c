#include "parsers/audio/codec/flac/subframe.h"

#include "parsers/audio/codec/flac/kernels.h"

/* The types of subframe. Those with a predictor count on from their first, by its order. */
enum { CONSTANT = 0, VERBATIM = 1, FIRST_FIXED = 8, LAST_FIXED = 12, FIRST_LINEAR = 32 };

static void set_sample(hr_flac_subframe *subframe, int index, int64_t sample)
{
    if (hr_flac_is_long(subframe))
        subframe->long_values[index] = sample;
    else
        subframe->values[index] = (int32_t)sample;
}

static void read_samples(hr_flac_subframe *subframe, hr_flac_bits *bits, int count)
{
    for (int i = 0; i < count; i++) set_sample(subframe, i, hr_flac_signed(bits, subframe->bits));
}

static bool read_weights(hr_flac_subframe *subframe, hr_flac_bits *bits)
{
    int precision = (int)hr_flac_unsigned(bits, 4) + 1;
    subframe->shift = (int)hr_flac_signed(bits, 5);
    for (int i = 0; i < subframe->order; i++)
        subframe->weights[i] = (int32_t)hr_flac_signed(bits, precision);
    return precision < 16 && subframe->shift >= 0;
}

static bool read_predicted(hr_flac_subframe *subframe, hr_flac_bits *bits, int type,
                           const hr_flac_kernels *kernels)
{
    static const int32_t fixed[][4] = {{0}, {1}, {2, -1}, {3, -3, 1}, {4, -6, 4, -1}};
    bool is_linear = type >= FIRST_LINEAR;
    subframe->order = is_linear ? type - FIRST_LINEAR + 1 : type - FIRST_FIXED;
    if (subframe->order > subframe->count) return false;
    read_samples(subframe, bits, subframe->order);

    subframe->shift = 0;
    memset(subframe->weights, 0, sizeof subframe->weights);
    if (!is_linear)
        memcpy(subframe->weights, fixed[subframe->order], sizeof fixed[0]);
    else if (!read_weights(subframe, bits))
        return false;
    return kernels->read_residuals(subframe, bits);
}

bool hr_flac_read_subframe(hr_flac_subframe *subframe, hr_flac_bits *bits, int sample_bits,
                           const hr_flac_kernels *kernels)
{
    /* With the zero bit before it. */
    int type = (int)hr_flac_unsigned(bits, 7);
    size_t wasted = hr_flac_unsigned(bits, 1) ? hr_flac_unary(bits) + 1 : 0;
    if (wasted >= (size_t)sample_bits) return false;
    subframe->wasted = (int)wasted;
    subframe->bits = sample_bits - subframe->wasted;
    subframe->is_predicted = (type >= FIRST_FIXED && type <= LAST_FIXED) ||
                             (type >= FIRST_LINEAR && type < FIRST_LINEAR + HR_FLAC_MOST_ORDER);

    if (type == CONSTANT) {
        int64_t sample = hr_flac_signed(bits, subframe->bits);
        for (int i = 0, count = subframe->count; i < count; i++) set_sample(subframe, i, sample);
    } else if (type == VERBATIM) {
        read_samples(subframe, bits, subframe->count);
    } else if (!subframe->is_predicted || !read_predicted(subframe, bits, type, kernels)) {
        return false;
    }
    return !hr_flac_overran(bits);
}
