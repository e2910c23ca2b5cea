#include "parsers/audio/waveform.h"

#include "parsers/audio/feature_field.h"

bool hr_field_is_waveform(const hr_field *field)
{
    if (field->dtype != HR_FLOAT32 || field->lod_levels > 1) return false;
    if (field->rank != 1 && (field->rank != 2 || field->shape[1] <= 0)) return false;
    return field->lod_levels || field->shape[0] > 1;
}

static bool is_ragged_waveform(const hr_field *field)
{
    return field->lod_levels && hr_field_is_waveform(field);
}

hr_field hr_waveform_field(const hr_binder *binder, const hr_waveform_input *like, int64_t frames)
{
    hr_field field = *hr_bind_field(binder, like->slot);
    field.shape[0] = frames ? frames : HR_VARIES;
    field.lod_levels = !frames;
    return field;
}

hr_status hr_bind_waveform(hr_binder *binder, hr_waveform_input *input, hr_error *err)
{
    static const char wanted[] = "a waveform, as decode_audio gives it";
    hr_error why;
    /* Where several fields fit, those of a fixed length are more likely something else. */
    if (hr_bind_input(binder, hr_field_is_waveform, wanted, &input->slot, &why) &&
        hr_bind_input(binder, is_ragged_waveform, wanted, &input->slot, &(hr_error){0}))
        return hr_error_copy(err, &why);
    if (hr_bind_attribute(binder, input->slot, HR_FRAME_RATE))
        return hr_fail(err, HR_EINVAL,
                       "it takes a waveform, and gets features; put it before fbank or log_mel");
    const hr_field *field = hr_bind_field(binder, input->slot);
    const hr_attribute *rate = hr_bind_attribute(binder, input->slot, HR_SAMPLE_RATE);
    input->rate = rate ? (int)rate->number : 0;
    input->channels = field->rank == 2 ? (int)field->shape[1] : 1;
    input->frames = field->lod_levels ? 0 : field->shape[0];
    return HR_OK;
}

hr_status hr_waveform_need_rate(const hr_waveform_input *input, int rate, hr_error *err)
{
    if (!input->rate)
        return hr_fail(err, HR_EINVAL,
                       "its input has no sample rate; give it a waveform from decode_audio");
    if (rate && input->rate != rate)
        return hr_fail(err, HR_EINVAL,
                       "it takes audio at %d Hz, and gets %d Hz; use decode_audio(rate=%d)", rate,
                       input->rate, rate);
    return HR_OK;
}

hr_status hr_waveform_need_mono(const hr_waveform_input *input, hr_error *err)
{
    if (input->channels == 1) return HR_OK;
    return hr_fail(err, HR_EINVAL,
                   "it takes one channel, and gets %d; use decode_audio(channels=1)",
                   input->channels);
}
