/* What the steps that turn a waveform into features have in common. */
#pragma once

#include "core/step/measure.h"
#include "parsers/audio/features/spectrogram.h"
#include "parsers/tensor/transform.h"

/* A step's state starts with this. */
typedef struct hr_extractor {
    int64_t rate; /* an option; once the input is bound, its rate */
    hr_typed_input input;
    int64_t samples; /* of each input; 0 if that is ragged */
    int output;
    int64_t max_record_bytes;
    hr_spectrogram_plan plan;
    hr_measurer measurer;
} hr_extractor;

#define HR_EXTRACTOR_RATE_OPTION                                                                  \
    {                                                                                             \
        .name = "rate",                                                                           \
        .help =                                                                                   \
            "The sample rate of a waveform that decode_audio did not make; nothing is resampled", \
        .type = HR_OPT_INT, .offset = offsetof(hr_extractor, rate), .min = 1, .max = 1000000,     \
        .other_names = "sample_rate|sampling_rate|sample_frequency"                               \
    }

/* Takes a waveform of one channel at the `needed` rate, or with 0 at any. */
hr_status hr_extractor_bind_input(hr_extractor *step, hr_binder *binder, int needed, hr_error *err);
/* Once there is a plan, declares `features`: [frames, bins], which is ragged if `frames` is 0, or
 * [bins, frames]. */
hr_status hr_extractor_bind_output(hr_extractor *step, hr_binder *binder, int64_t frames,
                                   bool bins_first, hr_error *err);
/* For the descriptor. */
const hr_measurer *hr_extractor_measurer(void *state);

/* Memory for features of the shape [frames, bins]. */
hr_status hr_extractor_output(const hr_extractor *step, hr_sample *sample, size_t frames,
                              float **output, hr_error *err);
