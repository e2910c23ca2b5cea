/* Hashes that change when what decides a chain's results does. */
#pragma once

#include "core/step/binder.h"
#include "io/files/filesystem.h"
#include "pipeline/open/sources.h"

/* Of the size and times of the files that hold the records and of their sidecars, but for those
 * with a stamp each. */
uint64_t hr_files_identity(const hr_source_plan *plan);
/* Of the reader and its options, and of the chain's first `steps` and the files that they name.
 * It holds the corrections made so far, so the source must be counted and no later step bound. */
uint64_t hr_chain_identity(const hr_source_plan *plan, const hr_source *source,
                           const hr_binder *binder, size_t steps);

/* Fingerprints stay the same when the data is copied elsewhere, and in later releases. */
uint64_t hr_texts_fingerprint(hr_strings texts);
uint64_t hr_formats_fingerprint(hr_format_calls formats);
uint64_t hr_steps_fingerprint(hr_step_calls steps, const hr_binder *binder);
/* Of the names below a folder, the sizes of up to 256 files, and three pieces of up to 8. */
hr_status hr_data_fingerprint(const hr_source_plan *plan, uint64_t *hash, hr_error *err);
/* Of all of the files' contents, where their store has hashes of those, and the commit if they
 * share one. Otherwise zeroed. */
hr_edition hr_data_edition(const hr_source_plan *plan);
/* Whether hr_data_fingerprint() could stay the same when files swap places, and
 * hr_contents_fingerprint() not. */
bool hr_data_fingerprint_has_gaps(const hr_source_plan *plan, const hr_source *source);
/* Of every file's size and three pieces, or all of a list of files. Of 256 files or more, only
 * those that share a size give pieces, and at most 1,024 of them. Never 0. */
hr_status hr_contents_fingerprint(const hr_source_plan *plan, const hr_source *source,
                                  uint64_t *hash, hr_error *err);
