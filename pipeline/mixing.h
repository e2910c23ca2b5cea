/* From `weights` to a mixture. */
#pragma once

#include "core/options.h"
#include "pipeline/sources.h"
#include "queues/mix.h"

/* `source` is what `plan` opened. The mixture lives in the plan's arena. */
hr_status hr_mixing_plan(hr_floats weights, const hr_source_plan *plan, hr_source *source,
                         hr_mixture *mixture, hr_error *err);
