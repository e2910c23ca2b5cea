/* What this rank reads and how that is cut into batches. Once it is made, only its indices
 * can change. */
#pragma once

#include "pipeline/chain/chain.h"
#include "pipeline/open/origin.h"

typedef struct hr_reading_plan {
    hr_selection selection;
    hr_batching batching;
    hr_rows filler; /* that the batching points to */
    bool shortens;  /* see hr_sharding */
    bool takes_indices;
    bool borrows;   /* the filler and the shared streams are another plan's */
    hr_arena drawn; /* holds the indices that have replaced the first ones */
} hr_reading_plan;

/* `whole` comes from hr_plan_whole_order(). `plan` is zeroed; free it after a failure too.
 * `first` is the plan of the first virtual rank, which must outlive it, or else `plan` itself. */
hr_status hr_reading_plan_make(hr_reading_plan *plan, const hr_reading_plan *first,
                               const hr_resolved_options *options, const hr_origin *origin,
                               const hr_selection *whole, hr_chain *chain, hr_error *err);
/* Nothing may be reading the plan. After a failure it is as it was. */
hr_status hr_reading_plan_set_indices(hr_reading_plan *plan, const int64_t *indices, size_t count,
                                      hr_notes *notes, hr_error *err);
void hr_reading_plan_free(hr_reading_plan *plan);
