/* The kinds of file that decode_audio reads. */
#pragma once

#include "core/media/media.h"

extern const hr_media_kind hr_audio_kinds[];
