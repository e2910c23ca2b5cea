/* Which fields are packed, and how. */
#pragma once

#include "pipeline/chain/chain.h"
#include "pipeline/options/resolve.h"

/* Sets what the batching says about packing, for options that have `pack_length`. What that points
 * to lasts as long as the chain. */
hr_status hr_plan_packing(const hr_resolved_options *options, hr_chain *chain,
                          hr_batching *batching, hr_error *err);
