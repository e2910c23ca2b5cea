/* Cuts a waveform into frames, and has the kernels make log-mel energies of them. */
#pragma once

#include "parsers/audio/features/kernels.h"

#define HR_MOST_MEL_BINS 512
/* For `faintest`. A whole frame of such samples is far below the least energy that counts. */
#define HR_FAINTEST_SAMPLE 0x1p-36f

/* kaldi.h and whisper.h make these. */
typedef struct hr_spectrogram_plan {
    hr_frame_recipe recipe;
    const hr_frame_kernels *kernels;
    ptrdiff_t lead;     /* the first frame starts so many samples before the waveform */
    bool repeats_edges; /* its mirror images begin with its outermost sample, not with the next */
} hr_spectrogram_plan;

typedef struct hr_spectrogram_job {
    const float *samples;
    size_t count;
    size_t zeros; /* so many more samples are imagined */
    size_t frames;
    float *output; /* [frames][bins], or with a pitch [bins][pitch] */
    size_t pitch;
} hr_spectrogram_job;

/* `*peak` becomes the greatest result. HR_EDATA if one is not finite. */
hr_status hr_spectrogram_run(const hr_spectrogram_plan *plan, const hr_spectrogram_job *job,
                             hr_arena *scratch, float *peak, hr_error *err);
