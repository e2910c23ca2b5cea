/* From a block's subframes to interleaved floats. */
#pragma once

#include "parsers/audio/codec/flac/kernels.h"
#include "parsers/audio/codec/flac/stream.h"

/* Whether this channel is a difference, which takes one bit more. */
static inline bool hr_flac_is_side(hr_flac_pairing pairing, int channel)
{
    return pairing != HR_FLAC_APART && channel == (pairing != HR_FLAC_SIDE_RIGHT);
}

/* Turns a predicted pair into left and right, as `values` with no wasted bits. */
void hr_flac_unpair(hr_flac_subframe *pair, hr_flac_pairing pairing, int bits);
/* Writes `count` frames from frame `first` of the block on, scaled so that -1 is the lowest. */
void hr_flac_interleave(const hr_flac_stream *stream, const hr_flac_subframe *subframes, int first,
                        int count, const hr_flac_kernels *kernels, float *out);
