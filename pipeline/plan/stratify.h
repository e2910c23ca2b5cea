/* A split that takes the same share of every class. */
#pragma once

#include "pipeline/chain/chain.h"

/* Reads the label of each record, and gives `whole` the list of those that the split takes. The
 * list lives in the origin's arena. */
hr_status hr_stratify(const hr_resolved_options *options, const hr_chain *chain,
                      hr_selection *whole, hr_error *err);
