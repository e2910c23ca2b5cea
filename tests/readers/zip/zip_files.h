/* Small zip archives, for the tests of faults and for fuzzing. */
#pragma once

#include "core/base/buf.h"
#include "core/base/bytes.h"

typedef struct zip_item {
    const char *name;
    hr_bytes content;
    bool deflated;
} zip_item;

/* The caller frees it. */
hr_buf zip_archive(const zip_item *items, size_t count, bool zip64);
/* Two members in each of two class folders, one of each kind; the last name is not UTF-8. */
hr_buf zip_of_classes(bool zip64);
/* Two rows of `x` (stored), `y` (deflated) and `z` (column-major), and a number that has none. */
hr_buf zip_of_arrays(bool zip64);
