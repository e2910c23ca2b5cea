/* Changing a waveform's rate with soxr, which is loaded on first use. Any part of the result can be
 * had by itself, with the bits that it has in the whole. All of this runs on any thread. */
#pragma once

#include "core/base/arena.h"

#include <stdint.h>

/* Neither rate may be more than so many times the other. */
#define HR_MOST_RATE_FACTOR 100

typedef struct hr_resampling {
    int from, to; /* frames a second; they may be equal */
    int channels; /* interleaved; at most 4,096 */
} hr_resampling;

/* Frames that are made on demand. Each call to read() starts at or after the end of the last. */
typedef struct hr_frame_source {
    int64_t frames;
    hr_status (*read)(void *state, int64_t first, int64_t count, float *out, hr_error *err);
    void *state;
} hr_frame_source;

/* Loads soxr, so that a step can fail while it is bound. */
hr_status hr_resampler_load(hr_error *err);
int64_t hr_resampled_frames(hr_resampling change, int64_t frames);

/* `out` gets hr_resampled_frames() frames. What it takes from `scratch` it gives back. */
hr_status hr_resample(hr_resampling change, const void *in, int64_t frames, float *out,
                      hr_arena *scratch, hr_error *err);
/* So many frames of that result, from its frame `first` on. It reads only what those need, and its
 * memory stays in `scratch`, which the source may use too. */
hr_status hr_resample_part(hr_resampling change, const hr_frame_source *source, int64_t first,
                           int64_t count, float *out, hr_arena *scratch, hr_error *err);
