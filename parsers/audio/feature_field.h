/* The attributes of a field of features. It is float32, and of the shape [frames, bins] unless it
 * has HR_BINS_FIRST. */
#pragma once

/* Its number is the frames in a second. */
#define HR_FRAME_RATE "frame_rate"
/* The field has the fixed shape [bins, frames], and ends in padding. The text names the int64 field
 * that counts the frames before that. */
#define HR_BINS_FIRST "bins_first"
/* Of features or a waveform of a fixed length: silence that was added counts as part of the clip.
 * Without it, such a field may end in padding that no step should take for a recording. */
#define HR_WHOLE_CLIP "whole_clip"
