/* The steps at the end of a chain that change whole batches. */
#pragma once

#include "pipeline/engine/engine.h"

/* Runs them on the batches among `deliveries`, in place. */
void hr_batch_steps_run(const hr_engine_options *options, const hr_buf *deliveries);
