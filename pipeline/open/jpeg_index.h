/* Where the seek indexes of a source's JPEGs are stored, and a reader's use of them. */
#pragma once

#include "core/base/buf.h"
#include "core/options/spec.h"
#include "parsers/image/jpeg/store.h"

#include <headrace/reader.h>

/* The first step that can decode a JPEG, or NULL. */
const hr_call *hr_first_jpeg_decoder(hr_spec chain);

/* Makes a reader's store, and takes its room out of `memory_limit`. A stored index that cannot be
 * used only gives a note. Free the store after a failure too. */
hr_status hr_jpeg_index_open(hr_reader_options *options, hr_buf *notes, hr_seek_store **store,
                             hr_error *err);
/* Accepts a NULL store. */
void hr_jpeg_index_report(const hr_seek_store *store, hr_reader_stats *stats);

/* The file in the cache folder for that source's index. */
hr_status hr_jpeg_index_cache_path(const hr_reader_options *options, hr_arena *arena,
                                   const char **path, hr_error *err);
