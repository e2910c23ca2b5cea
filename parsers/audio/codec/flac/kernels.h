/* The inner loops of FLAC's decoding. */
#pragma once

#include "core/base/cpu.h"
#include "parsers/audio/codec/flac/subframe.h"

/* A sample is predicted from the one before it, so only different subframes can share a vector. */
#define HR_FLAC_LANES 8

struct hr_flac_kernels {
    /* False if they break the format. */
    bool (*read_residuals)(hr_flac_subframe *subframe, hr_flac_bits *bits);
    /* Turns residuals into samples, in up to HR_FLAC_LANES subframes that are not long. From the
     * first sample that does not fit its bits on, and past `count`, the values are arbitrary. */
    void (*predict)(hr_flac_subframe *const *subframes, int count);
    bool (*samples_fit)(const int32_t *samples, int count, int bits);
    void (*scale)(const int32_t *samples, int count, float factor, float *out);
};

const hr_flac_kernels *hr_flac_kernels_for(hr_cpu_flags cpu);
extern const hr_flac_kernels hr_flac_kernels_avx2;

/* Plain C, which defines prediction, for the samples before `end`. */
void hr_flac_predict_until(hr_flac_subframe *subframe, int end);
/* For a long subframe. False if a sample does not fit. */
bool hr_flac_predict_long(hr_flac_subframe *subframe);
