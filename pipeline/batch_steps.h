/* The steps at the end of a chain that change whole batches. */
#pragma once

#include "pipeline/chain.h"
#include "queues/batcher.h"

/* Runs them on the batches among `deliveries`, in place. */
void hr_batch_steps_run(const hr_chain *chain, const hr_batching *batching, hr_pool *pool,
                        const hr_buf *deliveries);
