/* Files with the name of a class on each line. */
#pragma once

#include "core/base/bytes.h"
#include "core/options/options.h"

#define HR_MAX_CLASS_FILE_BYTES (256 << 20)

/* `content` is UTF-8, and `path` is for messages. The names lie in `arena`. */
hr_status hr_class_list_parse(const char *path, hr_bytes content, hr_arena *arena,
                              hr_strings *classes, hr_error *err);
/* Refuses repeated names. */
hr_status hr_class_list_check(hr_strings classes, hr_arena *arena, hr_error *err);
