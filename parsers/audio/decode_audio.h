/* For a step that takes a random part of decode_audio's output, and can spare it the rest. */
#pragma once

#include "core/step/parser.h"

extern const hr_parser hr_parser_decode_audio;

typedef struct hr_frame_range {
    int64_t first, count;
} hr_frame_range;

typedef struct hr_segment_choice {
    int64_t frames; /* a waveform with no more is kept whole */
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

/* Tells the bound decode_audio step `state` that the next step cuts a segment, fused or not. */
void hr_decode_audio_expect_segments(void *state);
/* Does the work of the bound decode_audio step `state` for one segment, into the slot `output`. */
hr_status hr_decode_audio_segment(const void *state, hr_segment_choice choice, hr_sample *sample,
                                  int output, hr_error *err);
