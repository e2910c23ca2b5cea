/* Hashes that change when what decides a chain's results does. */
#pragma once

#include "pipeline/sources.h"

/* Of the size and times of the files that hold the records, but for those with a stamp each. */
uint64_t hr_files_identity(const hr_source_plan *plan);
/* Of the reader and its options, and of the chain's first `steps` and the files that they name. */
uint64_t hr_chain_identity(const hr_source_plan *plan, const hr_source *source, size_t steps);
