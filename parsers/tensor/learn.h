/* For steps whose fields depend on what the first records hold. */
#pragma once

#include "core/step/parser.h"

/* Looks at one record. HR_OK: it has seen enough. HR_DROP: the record was of use, but it would like
 * more. HR_EDATA: the record is bad. */
typedef hr_status hr_learner(void *state, hr_bytes record, hr_binder *binder, hr_error *err);

/* Offers the bytes in `slot` of the first records, up to 1,000 or 4 MiB. Fails, with the first
 * record's failure, only if none was of use. */
hr_status hr_learn(hr_binder *binder, int slot, hr_learner *learn, void *state, hr_error *err);
