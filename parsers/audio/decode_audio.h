/* For a step that takes a random part of decode_audio's output, and can spare it the rest. */
#pragma once

#include "core/step/parser.h"

extern const hr_parser hr_parser_decode_audio;

typedef struct hr_frame_range {
    int64_t first, count;
} hr_frame_range;

typedef struct hr_segment_choice {
    int64_t frames; /* a waveform with no more is kept whole */
    bool pads;      /* and is then put at a random place in silence */
    int rng_id;
} hr_segment_choice;

static inline hr_frame_range hr_choose_segment(hr_segment_choice choice, const hr_sample *sample,
                                               int64_t frames)
{
    if (frames <= choice.frames) return (hr_frame_range){0, frames};
    hr_rng rng = hr_sample_rng(sample, choice.rng_id);
    uint64_t places = (uint64_t)(frames - choice.frames) + 1;
    return (hr_frame_range){(int64_t)hr_rng_below(&rng, places), choice.frames};
}

/* Makes the output for a segment of `count` frames, and gives their place in it. NULL when out of
 * memory. */
static inline float *hr_segment_output(hr_segment_choice choice, hr_sample *sample, int output,
                                       int64_t count, int channels)
{
    int64_t frames = choice.pads ? choice.frames : count;
    float *out = hr_sample_output(sample, output, (int64_t[HR_MAX_RANK]){frames, channels});
    if (!out || frames == count) return out;
    memset(out, 0, (size_t)(frames * channels) * sizeof *out);
    hr_rng rng = hr_sample_rng(sample, choice.rng_id);
    return out + (int64_t)hr_rng_below(&rng, (uint64_t)(frames - count) + 1) * channels;
}

/* Tells the bound decode_audio step `state` that the next step cuts a segment, fused or not. */
void hr_decode_audio_expect_segments(void *state);
/* Does the work of the bound decode_audio step `state` for one segment, into the slot `output`. */
hr_status hr_decode_audio_segment(const void *state, hr_segment_choice choice, hr_sample *sample,
                                  int output, hr_error *err);
