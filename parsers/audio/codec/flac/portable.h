/* The kernels that each tier compiles for itself, from this one plain text. */
#pragma once

#include "parsers/audio/codec/flac/subframe.h"

/* A Rice code is a count in unary, then `width` low bits. Several codes mostly fit in a word, and
 * one test for them all is what makes this fast. It reads groups of codes for as long as they fit,
 * and returns where it stopped. */
HR_INLINE int32_t *hr_flac_read_groups(hr_flac_bits *bits, int width, int group, int32_t *out,
                                       const int32_t *end)
{
    const uint8_t *data = bits->bytes.data;
    size_t next = bits->position / 8 + 7;
    if (bits->bytes.size < next + 8) return out;
    size_t last = bits->bytes.size - 8;
    /* The top `held` bits of the window end where byte `next` starts. */
    uint64_t window = hr_load_be64(data + next - 7) << bits->position % 8;
    int held = 56 - (int)(bits->position % 8);

    for (; end - out >= group && next <= last; out += group) {
        /* The address is known a whole group ahead, so the load delays nothing. */
        window |= hr_load_be64(data + next) >> held;
        next += (size_t)(63 - held) / 8;
        held |= 56;
        int left = held - group * (width + 1);
        for (int i = 0; i < group; i++) {
            int zeros = window ? __builtin_clzll(window) : 64;
            /* The one that ends the count comes along, and stands for one of the zeros. */
            uint32_t low = (uint32_t)(window << (zeros & 63) >> (63 - width));
            out[i] = (int32_t)(low + ((uint32_t)(zeros - 1) << width));
            window = window << (width + 1) << (zeros & 63);
            left -= zeros;
        }
        if (left < 0) break;
        held = left;
    }
    bits->position = next * 8 - (size_t)held;
    return out;
}

HR_INLINE bool hr_flac_read_rice(hr_flac_bits *bits, int width, int32_t *out, const int32_t *end)
{
    while (out < end) {
        if (width <= 10)
            out = hr_flac_read_groups(bits, width, 4, out, end);
        else if (width <= 24)
            out = hr_flac_read_groups(bits, width, 2, out, end);
        if (out == end) break;
        size_t zeros = hr_flac_unary(bits);
        if (zeros > UINT32_MAX >> width || hr_flac_overran(bits)) return false;
        *out++ = (int32_t)((uint32_t)zeros << width | hr_flac_unsigned(bits, width));
    }
    return true;
}

HR_INLINE void hr_flac_read_escaped(hr_flac_bits *bits, int32_t *out, const int32_t *end)
{
    for (int width = (int)hr_flac_unsigned(bits, 5); out < end; out++) {
        int64_t residual = hr_flac_signed(bits, width);
        *out = (int32_t)(residual < 0 ? -2 * residual - 1 : 2 * residual);
    }
}

HR_INLINE bool hr_flac_read_residuals(hr_flac_subframe *subframe, hr_flac_bits *given)
{
    hr_flac_bits bits = *given;
    int method = (int)hr_flac_unsigned(&bits, 2), partitions = 1 << hr_flac_unsigned(&bits, 4);
    int each = subframe->count / partitions, width_bits = 4 + method;
    if (method > 1 || subframe->count % partitions || each < subframe->order) return false;

    bool is_valid = true;
    int32_t *out = subframe->values + subframe->order, *end = subframe->values;
    for (; is_valid && partitions; partitions--, out = end) {
        end += each;
        int width = (int)hr_flac_unsigned(&bits, width_bits);
        if (width == (1 << width_bits) - 1)
            hr_flac_read_escaped(&bits, out, end);
        else
            is_valid = hr_flac_read_rice(&bits, width, out, end);
    }
    given->position = bits.position;
    return is_valid;
}

HR_INLINE bool hr_flac_samples_fit(const int32_t *samples, int count, int bits)
{
    uint32_t half = (uint32_t)1 << (bits - 1), all = 0;
    for (int i = 0; i < count; i++) all |= (uint32_t)samples[i] + half;
    return all >> 1 < half;
}

HR_INLINE void hr_flac_scale(const int32_t *samples, int count, float factor, float *out)
{
    for (int i = 0; i < count; i++) out[i] = (float)samples[i] * factor;
}
