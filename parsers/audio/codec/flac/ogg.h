/* FLAC in an Ogg container, as `flac --ogg` writes it. */
#pragma once

#include "core/base/arena.h"
#include "core/base/bytes.h"

bool hr_is_ogg_flac(hr_bytes file);
/* Gives the plain FLAC stream that its pages hold. */
hr_status hr_unwrap_ogg_flac(hr_bytes file, hr_arena *arena, hr_bytes *stream, hr_error *err);
