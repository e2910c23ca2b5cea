/* Holding our own decoders to libjpeg-turbo's decoding of the whole file. */
#pragma once

#include "tests/parsers/image/jpeg/windows.h"

/* On each tier, once without an index and once with whatever that left. Returns 1 if that was an
 * index, and else 0. */
int64_t expect_on_all_tiers(window_job job, const char *name);
/* For a window of a damaged file, on one tier. A file whose headers are refused counts as neither.
 */
void expect_declined_or_equal(hr_bytes file, int seed, hr_rng *rng, int *taken, int *declined);
