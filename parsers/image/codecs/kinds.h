/* The kinds of file that the image decoders read. */
#pragma once

#include "core/media/media.h"

extern const hr_media_kind hr_image_kinds[];
