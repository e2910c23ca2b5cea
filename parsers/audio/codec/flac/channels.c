#include "parsers/audio/codec/flac/channels.h"

/* Left and right fit in 32 bits, so sums may wrap, and only a side's half needs its 33rd bit. */
HR_INLINE void unpair(hr_flac_subframe *pair, hr_flac_pairing pairing, bool is_long)
{
    const hr_flac_subframe *sides = &pair[pairing != HR_FLAC_SIDE_RIGHT];
    const hr_flac_subframe *others = &pair[pairing == HR_FLAC_SIDE_RIGHT];
    int32_t *restrict lefts = pair[0].values, *restrict rights = pair[1].values;
    const int64_t *long_sides = sides->long_values;
    int side_wasted = sides->wasted, other_wasted = others->wasted;
    for (int i = 0, count = pair->count; i < count; i++) {
        int32_t stored = pairing == HR_FLAC_SIDE_RIGHT ? lefts[i] : rights[i];
        uint32_t other = (uint32_t)(pairing == HR_FLAC_SIDE_RIGHT ? rights[i] : lefts[i]);
        uint32_t side = is_long ? (uint32_t)long_sides[i] : (uint32_t)stored << side_wasted;
        uint32_t half = is_long       ? (uint32_t)(long_sides[i] >> 1)
                        : side_wasted ? (uint32_t)stored << (side_wasted - 1)
                                      : (uint32_t)(stored >> 1);
        other <<= other_wasted;
        uint32_t right = other - (pairing == HR_FLAC_LEFT_SIDE  ? side
                                  : pairing == HR_FLAC_MID_SIDE ? half
                                                                : 0);
        lefts[i] = (int32_t)(right + side);
        rights[i] = (int32_t)right;
    }
}

void hr_flac_unpair(hr_flac_subframe *pair, hr_flac_pairing pairing, int bits)
{
    if (hr_flac_is_long(&pair[0]) || hr_flac_is_long(&pair[1]))
        unpair(pair, pairing, true);
    else if (pairing == HR_FLAC_LEFT_SIDE)
        unpair(pair, HR_FLAC_LEFT_SIDE, false);
    else if (pairing == HR_FLAC_SIDE_RIGHT)
        unpair(pair, HR_FLAC_SIDE_RIGHT, false);
    else
        unpair(pair, HR_FLAC_MID_SIDE, false);
    pair[0].bits = pair[1].bits = bits;
    pair[0].wasted = pair[1].wasted = 0;
}

/* A power of two, so wasted bits are put back without rounding. */
static float factor_of(const hr_flac_subframe *subframe)
{
    return 1 / (float)((uint32_t)1 << (subframe->bits - 1));
}

void hr_flac_interleave(const hr_flac_stream *stream, const hr_flac_subframe *subframes, int first,
                        int count, const hr_flac_kernels *kernels, float *out)
{
    size_t channels = (size_t)stream->channels;
    if (channels == 1) {
        kernels->scale(subframes->values + first, count, factor_of(subframes), out);
    } else if (channels == 2) { /* which the compiler can vectorise */
        const int32_t *left = subframes[0].values + first, *right = subframes[1].values + first;
        float left_factor = factor_of(&subframes[0]), right_factor = factor_of(&subframes[1]);
        for (size_t i = 0; i < (size_t)count; i++) {
            out[2 * i] = (float)left[i] * left_factor;
            out[2 * i + 1] = (float)right[i] * right_factor;
        }
    } else {
        for (size_t c = 0; c < channels; c++) {
            const int32_t *samples = subframes[c].values + first;
            float factor = factor_of(&subframes[c]);
            for (size_t i = 0; i < (size_t)count; i++)
                out[i * channels + c] = (float)samples[i] * factor;
        }
    }
}
