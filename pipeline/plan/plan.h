/* What this rank reads and how that is cut into batches. It does not change once it is made. */
#pragma once

#include "pipeline/chain/chain.h"
#include "pipeline/open/origin.h"

typedef struct hr_reading_plan {
    hr_selection selection;
    hr_batching batching;
    hr_rows filler; /* that the batching points to */
} hr_reading_plan;

/* `whole` comes from hr_plan_whole_order(). `plan` is zeroed; free it after a failure too. */
hr_status hr_reading_plan_make(hr_reading_plan *plan, const hr_resolved_options *options,
                               const hr_origin *origin, const hr_selection *whole, hr_chain *chain,
                               hr_error *err);
void hr_reading_plan_free(hr_reading_plan *plan);
