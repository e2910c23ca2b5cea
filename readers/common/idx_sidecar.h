/* Formats that keep an index, NAME.idx, beside each file of data. */
#pragma once

#include "core/source/source.h"

#include <limits.h>

/* The path with another extension. NULL when out of memory. */
const char *hr_sidecar_path(const char *path, const char *extension, hr_arena *arena);
void hr_sidecar_name(const char *path, hr_bytes extension, char name[PATH_MAX]);
bool hr_sidecar_starts_with(const hr_filesystem *filesystem, const char *path,
                            const char *extension, const char *magic, size_t size);

/* The request's data files; or if it names only indexes, theirs. */
hr_status hr_request_data_files(const hr_source_request *request, const char *extension,
                                hr_arena *arena, hr_source_request *result, hr_error *err);
