/* The rows of an array in a file: each index of its first dimension. */
#pragma once

#include "core/step/sample.h"
#include "io/arrays/array_header.h"

/* It is called `data`. */
hr_field hr_array_row_field(const hr_array_header *header);
/* Sets a slot of that field to a row that lies within the file, in native order. */
hr_status hr_array_read_row(hr_file *file, const hr_array_header *header, int64_t row,
                            hr_sample *sample, int slot, hr_error *err);
