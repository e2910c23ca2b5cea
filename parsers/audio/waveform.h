/* A waveform is a float32 field, [frames] or [frames, channels], with values from -1 to 1. It is
 * ragged until a step pads it, and may have no frames. Its rate is an attribute, so it is the same
 * for all samples. */
#pragma once

#include "core/step/parser.h"

/* The attribute whose number is the frames in a second. */
#define HR_SAMPLE_RATE "sample_rate"

typedef struct hr_waveform_input {
    int slot;
    int rate;       /* 0 for a field that no decoder made, such as a column of numbers */
    int channels;   /* 1 also for a field of the shape [frames] */
    int64_t frames; /* 0 if it is ragged */
} hr_waveform_input;

bool hr_field_is_waveform(const hr_field *field);
/* The type of a waveform like that input, of so many frames, or with 0 ragged. */
hr_field hr_waveform_field(const hr_binder *binder, const hr_waveform_input *like, int64_t frames);
/* hr_bind_input() for a waveform. A step that gives one back uses hr_bind_output_like(). */
hr_status hr_bind_waveform(hr_binder *binder, hr_waveform_input *input, hr_error *err);
/* Fails, naming `rate=`, unless the input has that rate. With 0, any known rate does. */
hr_status hr_waveform_need_rate(const hr_waveform_input *input, int rate, hr_error *err);
/* Fails, naming `channels=`, unless it has one channel. */
hr_status hr_waveform_need_mono(const hr_waveform_input *input, hr_error *err);
