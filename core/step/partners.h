/* How a step gets other records of its source, as the steps before it have made them.
 *
 * A sample's partners are a pure function of the seed, the epoch and the sample. They are drawn
 * from the records that the epochs of all ranks have, so none comes from another split. One that a
 * step drops is drawn again. A probe has the sample itself for each. */
#pragma once

#include "core/step/sample.h"

#define HR_MOST_PARTNERS 8

/* It lies in the step's state, and the descriptor's `partners` leads to it. */
typedef struct hr_partners {
    /* The step sets these while it binds. They let the pipeline fetch partners ahead. */
    int count;
    int rng_id;        /* the step's; its own draws are not disturbed */
    double chance;     /* that a sample has any */
    int64_t end_epoch; /* from this one on, none has; -1 for never */

    /* The pipeline sets these, for the two functions below. */
    hr_status (*gather)(hr_sample *sample, hr_sample **partners, int *count, hr_error *err);
    void (*blame)(hr_sample *sample, const hr_sample *partner, hr_error *err);
} hr_partners;

/* Gives `count` samples or none. They have the slots of `sample`, and last as long as it. The step
 * returns a failure as it is. */
static inline hr_status hr_partners_gather(const hr_partners *partners, hr_sample *sample,
                                           hr_sample **found, int *count, hr_error *err)
{
    *count = partners->count;
    for (int i = 0; i < *count; i++) found[i] = sample;
    return partners->gather ? partners->gather(sample, found, count, err) : HR_OK;
}

/* For a failure that the step itself has met in one of them: makes the message that record's. */
static inline void hr_partners_blame(const hr_partners *partners, hr_sample *sample,
                                     const hr_sample *culprit, hr_error *err)
{
    if (culprit != sample) partners->blame(sample, culprit, err);
}
