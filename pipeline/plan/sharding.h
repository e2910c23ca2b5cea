/* Chooses how the ranks share an epoch, so that each reads little and all take equal steps. */
#pragma once

#include "queues/batch/batcher.h"
#include "queues/order/selection.h"

/* Adapts a selection and a batching that were made for one order on all ranks. `emits`: the chain
 * may make several samples of a record. */
hr_status hr_share_out(hr_selection *selection, hr_batching *batching, bool emits, hr_pool *pool,
                       hr_error *err);
