/* The steps at the end of a chain that change whole batches. */
#pragma once

#include "pipeline/engine/engine.h"

bool hr_has_batch_steps(const hr_chain *chain);
/* Runs them on a collated batch, in place. */
void hr_batch_steps_run(const hr_engine_options *options, const hr_delivery *delivery);
