/* The `classes` option. */
#pragma once

#include "core/options/options.h"
#include "io/files/filesystem.h"

/* Replaces a lone entry that names a file by that file's lines, and refuses repeated names. */
hr_status hr_classes_resolve(const hr_filesystem *filesystem, hr_strings *classes, hr_arena *arena,
                             hr_error *err);
