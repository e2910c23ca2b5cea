/* Missing values. An integer has no value that could stand for one, so whatever makes a field takes
 * a record without it for bad. A later step may ask for such records, and then learns of the gap.
 */
#pragma once

#include "core/step/parser.h"

/* ---- For sources, and steps that read records ---- */

static inline bool hr_sample_takes_missing(const hr_sample *sample, int slot)
{
    return sample->takes_missing && sample->takes_missing[slot];
}

/* For a number or a text that the record lacks. True if a later step has asked for that: a float is
 * then NaN, a text is empty, and an integer is marked. False if the record is bad. */
bool hr_sample_set_missing(hr_sample *sample, int slot);

/* The same question for the whole chain, once all of its steps are bound. */
bool hr_bind_takes_missing(const hr_binder *binder, int slot);

/* For the end of the message on such a bad record. */
#define HR_FILL_ADVICE "; or make fill_missing the next step, and name a label in its in="

/* ---- For steps that handle gaps ---- */

/* Asks for the samples that lack this field. It has no effect if an earlier step reads the field,
 * since that one would not know. It reaches back through steps under which NaN stays NaN. */
void hr_bind_take_missing(hr_binder *binder, int slot);
/* Declares that a missing number of the `inputs` becomes NaN in `output`, a field of floats. The
 * step then gets such samples only if a later one asks for them. The slots must last as long as the
 * chain. */
void hr_bind_carry_missing(hr_binder *binder, int output, hr_slots inputs);

/* What a missing integer points to. It reads as 0. */
extern const uint64_t hr_missing_integer[];

static inline bool hr_sample_lacks_integer(const hr_sample *sample, int slot)
{
    return sample->values[slot].data == hr_missing_integer;
}
