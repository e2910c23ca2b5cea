/* The fields of a mixture, on which all of its sources must agree. */
#pragma once

#include "pipeline/mix/input.h"

/* They are in the order of the first source. A field is ragged if any source has it so. Sets each
 * source's `columns`. A refusal says which step would mend it. */
hr_status hr_mixed_fields_agree(hr_mixed_input *sources, size_t count, hr_arena *arena,
                                hr_field **fields, hr_error *err);
/* The names of the labels, which may be none. */
hr_status hr_mixed_classes_agree(const hr_mixed_input *sources, size_t count, hr_strings *classes,
                                 hr_error *err);
/* Gives the fields, in slots from `slot`, their padding, their columns' names, and the attributes
 * on which the sources agree. */
hr_status hr_mixed_fields_describe(const hr_mixed_input *sources, size_t count, hr_binder *binder,
                                   int slot, hr_error *err);
