/* From `weights` to a mixture. */
#pragma once

#include "core/options/options.h"
#include "pipeline/open/sources.h"
#include "queues/batch/batcher.h"
#include "queues/order/selection.h"

/* `source` is what `plan` opened. The mixture lives in the plan's arena. */
hr_status hr_mixing_plan(hr_floats weights, const hr_source_plan *plan, hr_source *source,
                         hr_mixture *mixture, hr_error *err);
/* Gives an epoch as many draws as it will use, where that is known, so that the next goes on after
 * them. Before the selection is shared out. */
void hr_mixing_fit(hr_selection *selection, const hr_batching *batching, bool emits);
