/* The option `indices`: from a file, from text or from memory. */
#pragma once

#include "io/files/filesystem.h"
#include "queues/order/subset.h"

#include <headrace/reader.h>

/* Leaves `list` zeroed unless the options give indices. It lives in `arena`. */
hr_status hr_indices_resolve(const hr_reader_options *options, const hr_filesystem *filesystem,
                             hr_arena *arena, hr_index_list *list, hr_error *err);
/* A list of a copy of the caller's numbers. */
hr_status hr_indices_copy(const int64_t *indices, size_t count, hr_arena *arena,
                          hr_index_list *list, hr_error *err);
