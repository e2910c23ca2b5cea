/* The step that ends each source's chain in a mixture. It adds the sample's hr_sample_origin as a
 * field, so that later messages can still name the record. */
#pragma once

#include "queues/mix/draw.h"

extern const hr_parser hr_origin_step;

/* As locate() of the source, for a message. */
void hr_sample_origin_locate(const hr_sample_origin *origin, hr_source *source,
                             hr_location *location);
