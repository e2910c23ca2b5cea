/* One field of every record, such as the labels, in one pass that does nothing for the others. */
#pragma once

#include "core/tensor/batch.h"
#include "pipeline/chain/chain.h"

/* See hr_reader_collect(). The chain need not have started. */
hr_status hr_collect_field(const hr_chain *chain, const char *name, hr_batch **batch,
                           hr_error *err);
