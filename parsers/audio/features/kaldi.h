/* The log-mel filter bank energies of Kaldi. */
#pragma once

#include "parsers/audio/features/spectrogram.h"

#define HR_KALDI_WINDOWS "povey|hanning|hamming|blackman|sine|rectangular"
enum { HR_POVEY, HR_HANNING, HR_HAMMING, HR_BLACKMAN, HR_SINE, HR_RECTANGULAR };

/* The options of fbank.c, which explains them. */
typedef struct hr_kaldi_options {
    int64_t bins;
    double frame_length_ms, frame_shift_ms, low_freq, high_freq, preemphasis, scale;
    int window;
    bool snip_edges, remove_dc;
} hr_kaldi_options;

static inline hr_kaldi_options hr_lhotse_options(int64_t bins)
{
    return (hr_kaldi_options){bins, 25, 10, 20, -400, 0.97, 1, HR_POVEY, .remove_dc = true};
}

/* HR_EINVAL if the options do not suit the rate. */
hr_status hr_kaldi_plan(hr_spectrogram_plan *plan, const hr_kaldi_options *options, double rate,
                        hr_cpu_flags cpu, hr_arena *arena, hr_error *err);
/* The frames that so many samples give. */
size_t hr_kaldi_frames(const hr_spectrogram_plan *plan, bool snip_edges, size_t count);
