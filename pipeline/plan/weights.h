/* From `weights` to a mixture. */
#pragma once

#include "pipeline/open/origin.h"
#include "queues/order/mixture.h"

/* Counts the origin's sources. The mixture lives in the origin's arena. */
hr_status hr_weights_to_mixture(hr_floats weights, const hr_origin *origin, hr_mixture *mixture,
                                hr_error *err);
hr_status hr_weights_check(hr_floats weights, size_t sources, hr_error *err);
