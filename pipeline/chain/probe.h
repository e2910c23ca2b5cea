/* Running the first records through a chain while it is compiled. */
#pragma once

#include "pipeline/chain/chain.h"

/* Starts over at the first record, and gives the chain's binder its callbacks. */
hr_status hr_probe_begin(hr_chain *chain, hr_error *err);
void hr_probe_end(hr_chain *chain);

/* The first sample that the steps so far give, and its record, both valid until the next probe.
 * HR_END if no record gives one or fails; else the first failure. */
hr_status hr_probe_first_sample(hr_chain *chain, const hr_sample **sample, const hr_record **record,
                                hr_error *err);
/* For a compiled chain. HR_END if no record gives a sample. */
hr_status hr_probe_any_sample(hr_chain *chain, hr_error *err);
