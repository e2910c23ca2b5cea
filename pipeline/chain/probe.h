/* Running the first records through a chain while it is compiled. */
#pragma once

#include "pipeline/chain/chain.h"

/* Gives the chain's binder its callbacks. False when out of memory. */
bool hr_probe_attach(hr_chain *chain);
void hr_probe_free(hr_probe *probe);

/* The first sample that the steps so far give, and its record, both valid until the next probe.
 * HR_END if no record gives one or fails; else the first failure. */
hr_status hr_probe_first_sample(hr_chain *chain, const hr_sample **sample, const hr_record **record,
                                hr_error *err);
