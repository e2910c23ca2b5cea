/* Sparse members, which hold a file's data without its holes, and a map of where it belongs. */
#pragma once

#include "core/base/arena.h"
#include "core/base/error.h"
#include "readers/tar/header.h"

/* `start` is the member's first header, and all of the member follows. */
hr_status hr_tar_expand(const uint8_t *start, const hr_tar_member *member, int64_t most_bytes,
                        hr_arena *arena, hr_bytes *content, hr_error *err);
