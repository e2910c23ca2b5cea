#include "parsers/audio/features/extractor.h"

#include "parsers/audio/feature_field.h"
#include "parsers/audio/waveform.h"

#include <inttypes.h>

hr_status hr_extractor_bind_input(hr_extractor *step, hr_binder *binder, int needed, hr_error *err)
{
    hr_waveform_input waveform;
    hr_status status = hr_bind_waveform(binder, &waveform, err);
    if (!status) status = hr_waveform_need_mono(&waveform, err);
    if (status) return status;
    if (!waveform.rate) waveform.rate = (int)step->rate;
    if (!waveform.rate)
        return hr_fail(err, HR_EINVAL,
                       "'%s' has no sample rate, since decode_audio did not make it; say what it "
                       "is with rate=",
                       hr_bind_field(binder, waveform.slot)->name);
    status = hr_waveform_need_rate(&waveform, needed, err);
    if (status) return status;
    if (step->rate && step->rate != waveform.rate)
        return hr_fail(err, HR_EINVAL,
                       "its input has %d Hz, and rate=%" PRId64
                       " does not resample here; give that option to decode_audio instead, or if a "
                       "step of your own has resampled it, give that step's output a new name",
                       waveform.rate, step->rate);
    step->rate = waveform.rate;
    step->samples = waveform.frames;
    step->input.slot = waveform.slot;
    hr_typed_input_init(&step->input, binder, HR_FLOAT32);
    step->max_record_bytes = hr_bind_settings(binder)->max_record_bytes;
    return HR_OK;
}

static double fixed_duration(const void *state, const hr_sample *sample, double seconds)
{
    (void)sample, (void)seconds;
    const hr_extractor *step = state;
    return (double)step->samples / (double)step->rate;
}

hr_status hr_extractor_bind_output(hr_extractor *step, hr_binder *binder, int64_t frames,
                                   bool bins_first, hr_error *err)
{
    const hr_frame_recipe *recipe = &step->plan.recipe;
    if (recipe->bank.empty_bins)
        hr_note(
            hr_bind_settings(binder)->notes,
            "%zu of the %zu mel bins are too narrow to hold a frequency of the spectrum, and so "
            "tell nothing; ask for fewer bins",
            recipe->bank.empty_bins, recipe->bank.bins);
    int64_t bins = (int64_t)recipe->bank.bins;
    hr_field field = {"features", HR_FLOAT32, 2, {frames ? frames : HR_VARIES, bins}, !frames};
    if (bins_first) field.shape[0] = bins, field.shape[1] = frames;
    hr_status status = hr_bind_output(binder, &field, &step->output, err);
    if (!status && frames && !bins_first) status = hr_mark_whole_clip(binder, step->output, err);
    if (status) return status;
    double frame_rate = (double)step->rate / (double)recipe->shift;
    step->measurer = (hr_measurer){HR_DURATION, .state = step, .tokens_per_unit = frame_rate};
    if (step->samples) step->measurer.change = fixed_duration;
    hr_attribute attribute = {HR_FRAME_RATE, .number = frame_rate, .is_public = true};
    return hr_bind_set_attribute(binder, step->output, attribute, err);
}

const hr_measurer *hr_extractor_measurer(void *state)
{
    return &((hr_extractor *)state)->measurer;
}

hr_status hr_extractor_output(const hr_extractor *step, hr_sample *sample, size_t frames,
                              float **output, hr_error *err)
{
    size_t bins = step->plan.recipe.bank.bins, bytes = frames * bins * sizeof(float);
    if (bytes > (size_t)step->max_record_bytes)
        return hr_fail(err, HR_EDATA,
                       "its %zu frames of features take %zu bytes, more than "
                       "max_record_bytes=%" PRId64,
                       frames, bytes, step->max_record_bytes);
    int64_t shape[HR_MAX_RANK] = {(int64_t)frames, (int64_t)bins};
    *output = hr_sample_output(sample, step->output, shape);
    return *output ? HR_OK : hr_no_memory(err);
}
