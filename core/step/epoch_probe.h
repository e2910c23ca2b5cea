/* For a step that refuses a run as a whole, and so must see the records that the run will read. */
#pragma once

#include "core/step/parser.h"

/* As hr_bind_probe(), but only of the records that `split` or `indices` leave. `number` counts from
 * 0, and rises by one with each call. All ranks get the same records. HR_END comes past the last,
 * and after 100,000; or after 1,000 where each needs a seek, or the source is read only once. */
hr_status hr_bind_probe_epoch(hr_binder *binder, int64_t number, const hr_sample **sample,
                              hr_error *err);
