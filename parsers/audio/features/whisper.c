#include "parsers/audio/features/whisper.h"

#include "core/math/elementary.h"

#include <math.h>

#define POINTS 400
/* The result is (log10(energy) + 4) / 4, with an energy of at least 1e-10, and of at least 1e-8 of
 * the clip's greatest. */
#define LEAST_ENERGY 1e-10f
#define SILENCE (-1.5f)
#define RANGE 2

hr_status hr_whisper_plan(hr_spectrogram_plan *plan, size_t bins, hr_cpu_flags cpu, hr_arena *arena,
                          hr_error *err)
{
    float *window = hr_arena_calloc(arena, POINTS, sizeof *window);
    *plan = (hr_spectrogram_plan){
        .recipe = {.shift = HR_WHISPER_SHIFT,
                   .length = POINTS,
                   .faintest = HR_FAINTEST_SAMPLE,
                   .window = window,
                   .least_energy = LEAST_ENERGY,
                   .gain = (float)(M_LN2 / M_LN10 / 4),
                   .offset = 1},
        .kernels = hr_frame_kernels_select(cpu),
        .lead = POINTS / 2,
    };
    hr_mel_request mels = {bins, POINTS, HR_WHISPER_RATE, 0, HR_WHISPER_RATE / 2.0};
    if (!window || !hr_fft_init(&plan->recipe.fft, POINTS, arena) ||
        !hr_mel_bank_slaney(&plan->recipe.bank, mels, arena))
        return hr_no_memory(err);
    for (int i = 0; i < POINTS; i++)
        window[i] = (float)((0.5 - 0.5 * hr_angle_of(360.0 * i / POINTS).cosine) / 2);
    return HR_OK;
}

static void raise_to(float *values, size_t count, float least)
{
    for (size_t i = 0; i < count; i++) values[i] = HR_MAX(values[i], least);
}

hr_status hr_whisper_ragged(const hr_spectrogram_plan *plan, const float *samples, size_t count,
                            float *output, hr_arena *scratch, hr_error *err)
{
    hr_spectrogram_job job = {samples, count, .frames = count / HR_WHISPER_SHIFT, .output = output};
    float peak;
    hr_status status = hr_spectrogram_run(plan, &job, scratch, &peak, err);
    if (status) return status;
    raise_to(output, job.frames * plan->recipe.bank.bins, HR_MAX(peak - RANGE, SILENCE));
    return HR_OK;
}

hr_status hr_whisper_padded(const hr_spectrogram_plan *plan, const float *samples, size_t count,
                            size_t frames, float *output, hr_arena *scratch, hr_error *err)
{
    /* Later frames have only zeros, and so end up at the floor. */
    size_t reached = (count + POINTS / 2 + HR_WHISPER_SHIFT - 1) / HR_WHISPER_SHIFT;
    hr_spectrogram_job job = {.samples = samples,
                              .count = count,
                              .zeros = frames * HR_WHISPER_SHIFT - count,
                              .frames = HR_MIN(reached, frames),
                              .output = output,
                              .pitch = frames};
    float peak;
    hr_status status = hr_spectrogram_run(plan, &job, scratch, &peak, err);
    if (status) return status;
    float least = HR_MAX(peak - RANGE, SILENCE);
    for (size_t bin = 0; bin < plan->recipe.bank.bins; bin++) {
        float *row = output + bin * frames;
        raise_to(row, job.frames, least);
        for (size_t frame = job.frames; frame < frames; frame++) row[frame] = least;
    }
    return HR_OK;
}
