/* A picture of a batch, with its boxes, keypoints and masks: for judging a chain by eye. */
#ifndef HEADRACE_PICTURE_H
#define HEADRACE_PICTURE_H

#include <headrace/reader.h>

#ifdef __cplusplus
extern "C" {
#endif

/** For `flags`: writes the class of the field `label` on each picture, and a recording's
 *  transcript. */
#define HR_DRAW_TITLES 1

/** Draws the first `samples` of some batches that this reader has given, side by side; at most 256.
 *  The batches may be on a device, and the reader's position stays as it is. `*picture` becomes a
 *  batch for the caller to release, whose field "png" is a PNG file as uint8 [1, size].
 *  HR_EINVAL if no field can be drawn. A target that is left out gets a note. */
HR_API hr_status hr_reader_draw(hr_reader *reader, hr_batch *const *batches, size_t count,
                                int64_t samples, unsigned flags, hr_batch **picture, hr_error *err);

#ifdef __cplusplus
}
#endif
#endif
