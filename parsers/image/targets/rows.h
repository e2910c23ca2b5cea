/* Values that have a row for each object: ragged arrays, and lists of texts or of other lists. */
#pragma once

#include "core/step/sample.h"

int64_t hr_object_count(const hr_field *field, const hr_value *value);

/* Replaces the value with a copy in `arena` of the rows that are `kept`. False when out of memory.
 */
bool hr_objects_keep(const hr_field *field, hr_value *value, const bool *kept, hr_arena *arena);
/* Likewise, with its own rows and then those of `more`, which must be of the same shape. */
bool hr_objects_append(const hr_field *field, hr_value *value, const hr_value *more,
                       hr_arena *arena);
