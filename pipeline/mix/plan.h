/* What one rank reads of a mixture: its share of each source, and how it cuts the draws into
 * batches. */
#pragma once

#include "pipeline/mix/inputs.h"
#include "pipeline/plan/plan.h"

/* Zeroed, there is no mixture. */
typedef struct hr_mixed_plan {
    const hr_mixed_inputs *inputs;
    hr_reading_plan *sources; /* one for each input */
    hr_mixing mixing;
} hr_mixed_plan;

/* Plans the sources for the reader's rank number `which`. Unless that is 0, `first` is the plan
 * of the first, which must outlive this one. Free it after a failure too. */
hr_status hr_mixed_plan_make(hr_mixed_plan *self, const hr_mixed_plan *first,
                             hr_mixed_inputs *inputs, int64_t which, hr_error *err);
/* For the plan of the draws, which hr_reading_plan_make() makes between these two. `options` are
 * the rank's, and `chain` is the mixture's. */
hr_status hr_mixed_plan_options(const hr_resolved_options *options, hr_resolved_options *of_draws,
                                hr_error *err);
hr_status hr_mixed_plan_finish(hr_mixed_plan *self, const hr_resolved_options *options,
                               hr_chain *chain, hr_reading_plan *draws, hr_error *err);
void hr_mixed_plan_free(hr_mixed_plan *self);
