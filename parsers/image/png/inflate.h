/* A zlib stream in memory, through ISA-L. Whatever this takes, zlib takes too. */
#pragma once

#include "core/base/arena.h"
#include "core/base/bytes.h"

/* Fills `out` with the first `size` bytes, which are at most INT32_MAX. If they are to be `all`,
 * the stream must end there, with the right checksum. HR_EDATA means only that zlib must judge. */
hr_status hr_png_inflate(hr_bytes stream, uint8_t *out, size_t size, bool all, hr_arena *arena);
