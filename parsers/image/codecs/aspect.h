/* `bucket_by=aspect`: an image's width over its height. */
#pragma once

#include "core/step/measure.h"

struct hr_binder;

#define HR_ASPECT "aspect"

/* For a decoder of the files in `input`, before it binds its output. `exif` must last as long as
 * the chain. */
hr_measurer hr_aspect_of_files(const struct hr_binder *binder, int input, const bool *exif);
/* For a slot that holds pixels [H,W,...]. */
hr_measure_way hr_aspect_of_pixels(int slot);
