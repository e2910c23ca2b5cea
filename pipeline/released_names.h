/* The public interface names one codec and one step: the option `jpeg_index`, hr_index_jpegs(), and
 * six statistics. Those names are promised, so they stay, as thin ones over seek stores and named
 * counters. They are all here, and no more are to be added: a new codec needs none. */
#pragma once

#include "pipeline/open/seek_stores.h"

/* What the option means. */
hr_seek_choice hr_released_seek_choice(const hr_reader_options *options);
/* Sets those statistics from the counters of the same names. */
void hr_released_fill_stats(hr_reader_stats *stats);
