/* The `classes` option. */
#pragma once

#include "core/options/options.h"

/* Replaces a lone entry that names a file by that file's lines, and refuses repeated names. */
hr_status hr_classes_resolve(hr_strings *classes, hr_arena *arena, hr_error *err);
