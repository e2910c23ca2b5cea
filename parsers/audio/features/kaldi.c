#include "parsers/audio/features/kaldi.h"

#include "core/math/elementary.h"

#include <float.h>
#include <math.h>

#define LEAST_FRAME 8

/* `turn` goes from 0 at a frame's first sample to 1 at its last. */
static double window_at(int window, double turn)
{
    double cosine = hr_angle_of(360 * turn).cosine, hanning = 0.5 - 0.5 * cosine;
    switch (window) {
    case HR_POVEY: return hanning > 0 ? hr_exp(0.85 * hr_log(hanning)) : 0;
    case HR_HANNING: return hanning;
    case HR_HAMMING: return 0.54 - 0.46 * cosine;
    case HR_BLACKMAN: return hanning - 0.16 * (1 - cosine * cosine);
    case HR_SINE: return hr_angle_of(180 * turn).sine;
    default: return 1;
    }
}

static hr_status count_samples(const char *option, double milliseconds, double rate, int least,
                               size_t *count, hr_error *err)
{
    double samples = floor(rate * milliseconds / 1000);
    if (samples < least || samples > HR_FFT_MOST_POINTS)
        return hr_fail(err, HR_EINVAL,
                       "%s=%g is %.0f samples at %.0f Hz, and must be from %d to %d; change it, or "
                       "the rate= of decode_audio",
                       option, milliseconds, samples, rate, least, HR_FFT_MOST_POINTS);
    *count = (size_t)samples;
    return HR_OK;
}

static hr_status choose_band(const hr_kaldi_options *options, hr_mel_request *mels, hr_error *err)
{
    double nyquist = mels->rate / 2;
    mels->low = options->low_freq;
    mels->high = options->high_freq > 0 ? options->high_freq : nyquist + options->high_freq;
    if (mels->high > nyquist)
        return hr_fail(err, HR_EINVAL,
                       "high_freq=%g is above half of the sample rate, %.0f Hz; lower it, or raise "
                       "the rate= of decode_audio",
                       mels->high, mels->rate);
    if (mels->low >= mels->high)
        return hr_fail(err, HR_EINVAL,
                       "low_freq=%g is not below the highest frequency, which high_freq=%g makes "
                       "%g Hz at rate=%.0f",
                       mels->low, options->high_freq, mels->high, mels->rate);
    return HR_OK;
}

hr_status hr_kaldi_plan(hr_spectrogram_plan *plan, const hr_kaldi_options *options, double rate,
                        hr_cpu_flags cpu, hr_arena *arena, hr_error *err)
{
    *plan = (hr_spectrogram_plan){
        .recipe = {.faintest = HR_FAINTEST_SAMPLE / (float)options->scale,
                   .removes_mean = options->remove_dc,
                   .preemphasis = (float)options->preemphasis,
                   .least_energy = FLT_EPSILON,
                   .gain = (float)M_LN2},
        .kernels = hr_frame_kernels_select(cpu),
        .repeats_edges = true,
    };
    hr_frame_recipe *recipe = &plan->recipe;
    hr_mel_request mels = {.bins = (size_t)options->bins, .points = LEAST_FRAME, .rate = rate};
    hr_status status = count_samples("frame_length_ms", options->frame_length_ms, rate, LEAST_FRAME,
                                     &recipe->length, err);
    if (!status)
        status =
            count_samples("frame_shift_ms", options->frame_shift_ms, rate, 1, &recipe->shift, err);
    if (!status) status = choose_band(options, &mels, err);
    if (status) return status;
    /* A frame's middle is that of its share of the waveform. */
    if (!options->snip_edges)
        plan->lead = (ptrdiff_t)(recipe->length / 2) - (ptrdiff_t)(recipe->shift / 2);

    while (mels.points < recipe->length) mels.points *= 2;
    float *window = hr_arena_calloc(arena, hr_frame_reach(recipe), sizeof *window);
    if (!window || !hr_fft_init(&recipe->fft, mels.points, arena) ||
        !hr_mel_bank_kaldi(&recipe->bank, mels, arena))
        return hr_no_memory(err);
    for (size_t i = 0; i < recipe->length; i++) {
        double turn = (double)i / (double)(recipe->length - 1);
        window[i] = (float)(window_at(options->window, turn) * options->scale / 2);
    }
    recipe->window = window;
    return HR_OK;
}

size_t hr_kaldi_frames(const hr_spectrogram_plan *plan, bool snip_edges, size_t count)
{
    size_t length = plan->recipe.length, shift = plan->recipe.shift;
    if (!snip_edges) return (count + shift / 2) / shift;
    return count < length ? 0 : 1 + (count - length) / shift;
}
