/* For steps whose fields depend on what the first records hold. */
#pragma once

#include "core/step/parser.h"

/* The first good record, or all the good ones that are offered. */
typedef enum hr_learn_from { HR_LEARN_FROM_ONE, HR_LEARN_FROM_MANY } hr_learn_from;

/* Looks at one record. HR_DROP if it holds no sample, and HR_EDATA if it is bad. */
typedef hr_status hr_learner(void *state, hr_bytes record, hr_binder *binder, hr_error *err);

/* Offers the bytes in `slot` of the first records, up to 1,000 or 4 MiB. Fails, with the first
 * record's failure, only if none was of use. */
hr_status hr_learn(hr_binder *binder, int slot, hr_learn_from from, hr_learner *learn, void *state,
                   hr_error *err);
