/* Triangular filters over a power spectrum. Only the weights above 0 are kept. */
#pragma once

#include "core/base/arena.h"

#include <stdint.h>

typedef struct hr_mel_filter {
    uint32_t first, count; /* of the spectrum's frequencies */
} hr_mel_filter;

typedef struct hr_mel_bank {
    size_t bins;
    size_t empty_bins; /* they lie between two frequencies of the spectrum */
    const hr_mel_filter *filters;
    const float *weights; /* of one filter after the other */
} hr_mel_bank;

typedef struct hr_mel_request {
    size_t bins, points; /* the points of the transform */
    double rate, low, high;
} hr_mel_request;

/* Both are false when out of memory. */
/* librosa's: on Slaney's scale, straight in hertz, and each of the same area. */
bool hr_mel_bank_slaney(hr_mel_bank *bank, hr_mel_request request, hr_arena *arena);
/* Kaldi's: on HTK's scale, straight in mels, and each of height 1. */
bool hr_mel_bank_kaldi(hr_mel_bank *bank, hr_mel_request request, hr_arena *arena);
