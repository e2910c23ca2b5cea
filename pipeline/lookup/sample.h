/* One record through the chain, as an epoch would give it. */
#pragma once

#include "pipeline/chain/chain.h"
#include "pipeline/lookup/finder.h"

/* See hr_reader_sample(). */
hr_status hr_sample_look_up(const hr_chain *chain, const hr_selection *selection, hr_finder *finder,
                            int64_t index, int64_t epoch, hr_batch **batch, hr_error *err);
