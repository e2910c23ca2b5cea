/* The attributes of a field of features. It is float32, and ragged of the shape [frames, bins]
 * unless it has HR_BINS_FIRST. */
#pragma once

/* Its number is the frames in a second. */
#define HR_FRAME_RATE "frame_rate"
/* The field has the fixed shape [bins, frames], and ends in padding. The text names the int64 field
 * that counts the frames before that. */
#define HR_BINS_FIRST "bins_first"
