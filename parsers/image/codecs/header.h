/* What an image file says of itself before its pixels. */
#pragma once

#include "core/base/arena.h"
#include "core/base/bytes.h"
#include "core/tensor/dtype.h"

typedef struct hr_image_header {
    int width, height; /* as the decoder gives them */
    int bands;         /* as channels=keep gives them */
    hr_dtype dtype;
} hr_image_header;

/* `file` may be only the start of one. HR_EDATA if the header is damaged or not all there; a TIFF's
 * often comes last. With `exif`, the size is that of the upright image. A PNG or a WebP may then
 * have its EXIF after its pixels, and so needs to be whole. */
hr_status hr_image_read_header(hr_bytes file, bool exif, hr_arena *scratch, hr_image_header *header,
                               hr_error *err);
