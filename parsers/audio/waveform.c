#include "parsers/audio/waveform.h"

bool hr_field_is_waveform(const hr_field *field)
{
    if (field->dtype != HR_FLOAT32 || field->lod_levels != 1) return false;
    return field->rank == 1 || (field->rank == 2 && field->shape[1] > 0);
}

hr_status hr_bind_waveform(hr_binder *binder, hr_waveform_input *input, hr_error *err)
{
    hr_status status = hr_bind_input(binder, hr_field_is_waveform,
                                     "a waveform, as decode_audio gives it", &input->slot, err);
    if (status) return status;
    const hr_field *field = hr_bind_field(binder, input->slot);
    const hr_attribute *rate = hr_bind_attribute(binder, input->slot, HR_SAMPLE_RATE);
    input->rate = rate ? (int)rate->number : 0;
    input->channels = field->rank == 2 ? (int)field->shape[1] : 1;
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
