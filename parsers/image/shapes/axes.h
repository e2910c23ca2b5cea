/* Where the height, the width and the channels lie in a field, for steps that take either layout.
 */
#pragma once

#include "parsers/image/render/image_padder.h"
#include "parsers/image/step.h"

/* For a field of rank 2 or 3. The steps that made it tell, or else its shape does. */
hr_image_axes hr_bind_image_axes(const hr_binder *binder, int slot);
/* NULL unless an image step has made that slot as its image. */
hr_image_step *hr_bind_image_step(const hr_binder *binder, int slot);
