/* One channel of one block of a FLAC stream. */
#pragma once

#include "parsers/audio/codec/flac/bits.h"

#define HR_FLAC_MOST_ORDER 32

typedef struct hr_flac_subframe {
    /* From the caller. Both have room for the stream's largest block, and `values` for 8 more. */
    int32_t *values;
    int64_t *long_values; /* only needed for the 33 bits of a difference of 32-bit channels */
    int count;

    int bits;   /* of a sample, not counting the wasted ones */
    int wasted; /* low bits that are 0 in every sample, and left out */
    /* If so, `values` from `order` on are folded residuals, until the samples are predicted. */
    bool is_predicted;
    int order, shift;
    int32_t weights[HR_FLAC_MOST_ORDER]; /* the latest sample's first; zeros from `order` on */
} hr_flac_subframe;

/* Samples that are long are in `long_values`. */
static inline bool hr_flac_is_long(const hr_flac_subframe *subframe)
{
    return subframe->bits > 32;
}

/* 0, -1, 1, -2, 2 and so on are stored as 0, 1, 2, 3, 4. */
static inline int32_t hr_flac_unfold(int32_t folded)
{
    return (int32_t)((uint32_t)folded >> 1) ^ -(folded & 1);
}

typedef struct hr_flac_kernels hr_flac_kernels;

/* Reads all but does not predict. False if it breaks the format, or goes past the end. */
bool hr_flac_read_subframe(hr_flac_subframe *subframe, hr_flac_bits *bits, int sample_bits,
                           const hr_flac_kernels *kernels);
