/* The attributes of a field of features. It is float32, and of the shape [frames, bins] unless it
 * has HR_BINS_FIRST. */
#pragma once

#include "core/step/parser.h"

/* Its number is the frames in a second. */
#define HR_FRAME_RATE "frame_rate"
/* The field has the fixed shape [bins, frames], and ends in padding. The text names the int64 field
 * that counts the frames before that. */
#define HR_BINS_FIRST "bins_first"
/* Of features or a waveform of a fixed length: silence that was added counts as part of the clip.
 * Without it, such a field may end in padding that no step should take for a recording. Its
 * number is that length, so that the mark lapses when a later step pads or reshapes the field. */
#define HR_WHOLE_CLIP "whole_clip"

static inline hr_status hr_mark_whole_clip(hr_binder *binder, int slot, hr_error *err)
{
    double frames = (double)hr_bind_field(binder, slot)->shape[0];
    return hr_bind_set_attribute(binder, slot, (hr_attribute){HR_WHOLE_CLIP, .number = frames},
                                 err);
}

/* A ragged field has no padding. */
static inline bool hr_is_whole_clip(const hr_binder *binder, int slot)
{
    const hr_field *field = hr_bind_field(binder, slot);
    const hr_attribute *mark = hr_bind_attribute(binder, slot, HR_WHOLE_CLIP);
    return field->lod_levels || (mark && mark->number == (double)field->shape[0]);
}
