/* PNG through libspng, which reads the rare kinds and judges whatever is in doubt. */
#pragma once

#include "parsers/image/codecs/stored.h"

/* As hr_png_open(), but it always decodes the whole file at once. */
hr_status hr_libspng_open(const hr_decode_request *request, hr_image_source **source,
                          hr_bytes *exif, hr_error *err);
/* The read() of a stored image with samples of 8 or 16 bits. */
hr_status hr_libspng_read(const hr_stored_image *image, const hr_decode_request *request,
                          hr_rect window, hr_raster *raster, hr_error *err);
