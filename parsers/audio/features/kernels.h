/* From a few frames of a waveform to the logarithms of their mel energies. Each frame has a SIMD
 * lane to itself, so its bits depend neither on its neighbours nor on the number of lanes. */
#pragma once

#include "core/base/cpu.h"
#include "parsers/audio/features/fft.h"
#include "parsers/audio/features/mel_bank.h"

/* What is done to each frame, in this order. */
typedef struct hr_frame_recipe {
    size_t shift;   /* samples from one frame to the next */
    size_t length;  /* of a frame; zeros follow, up to the transform's points */
    float faintest; /* lesser samples count as 0, since their squares would be slow denormals */
    bool removes_mean;
    float preemphasis;
    const float *window; /* halved, since the transform doubles; zeros fill up its last four */
    hr_fft fft;
    hr_mel_bank bank;
    float least_energy;
    float gain, offset; /* the result is gain * log2(energy) + offset */
} hr_frame_recipe;

/* A kernel reads each frame in pieces of four samples. */
static inline size_t hr_frame_reach(const hr_frame_recipe *recipe)
{
    return (recipe->length + 3) / 4 * 4;
}

/* The floats of a kernel's `work`, for each lane. */
static inline size_t hr_frame_work(const hr_frame_recipe *recipe)
{
    return HR_MAX(2 * recipe->fft.pairs, recipe->bank.bins + 1) + recipe->fft.pairs + 1;
}

typedef struct hr_frame_kernels {
    size_t lanes;
    /* Takes so many frames, of which the first starts at `samples`. `work` is aligned to 64 bytes,
     * and then starts with [bins + 1][lanes] results. The last row has each frame's greatest, which
     * is infinite if an energy was not finite. */
    void (*transform)(const hr_frame_recipe *recipe, const float *samples, float *work);
    /* Write all lanes of those results, as [lanes][bins] or as [bins][pitch]. */
    void (*store_frames)(float *to, const float *work, size_t bins);
    void (*store_bins)(float *to, size_t pitch, const float *work, size_t bins);
} hr_frame_kernels;

const hr_frame_kernels *hr_frame_kernels_select(hr_cpu_flags cpu);

extern const hr_frame_kernels hr_frame_kernels_avx2, hr_frame_kernels_avx512, hr_frame_kernels_neon;
