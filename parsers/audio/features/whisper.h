/* The log-mel spectrogram of OpenAI's Whisper. */
#pragma once

#include "parsers/audio/features/spectrogram.h"

#define HR_WHISPER_RATE 16000
#define HR_WHISPER_SHIFT 160

hr_status hr_whisper_plan(hr_spectrogram_plan *plan, size_t bins, hr_cpu_flags cpu, hr_arena *arena,
                          hr_error *err);
/* Writes [count / HR_WHISPER_SHIFT][bins]. */
hr_status hr_whisper_ragged(const hr_spectrogram_plan *plan, const float *samples, size_t count,
                            float *output, hr_arena *scratch, hr_error *err);
/* Writes [bins][frames], as if zeros filled up the waveform. It must not be longer. */
hr_status hr_whisper_padded(const hr_spectrogram_plan *plan, const float *samples, size_t count,
                            size_t frames, float *output, hr_arena *scratch, hr_error *err);
