/* The order of all ranks together, as far as the options and the source decide it. */
#pragma once

#include "pipeline/open/origin.h"

/* Counts the source where the order, or `meta`, needs the records' indexes. A stratified split is
 * left for hr_stratify(), since it needs the chain. */
hr_status hr_plan_whole_order(const hr_resolved_options *options, const hr_origin *origin,
                              hr_selection *whole, hr_error *err);
