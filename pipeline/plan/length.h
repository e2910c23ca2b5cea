/* How many batches a reader gives. */
#pragma once

#include "pipeline/plan/plan.h"

/* Those of an epoch, if no record is left out. -1 where only reading would tell. */
int64_t hr_most_batches(const hr_reading_plan *plan, const hr_chain *chain);
/* Those before HR_END. It may read the source once, beside a running engine. A failure says
 * why they are not known. */
hr_status hr_count_batches(const hr_reading_plan *plan, const hr_chain *chain, int64_t *batches,
                           hr_error *err);
