/* Text that is one JSON array, whose elements are the records. Only brackets, commas and strings
 * are followed here; the step that parses an element checks the rest. */
#pragma once

#include "readers/framed/framed.h"

/* With `of_objects`, its first element must be an object, if it has any. */
bool hr_starts_json_array(hr_bytes head, bool of_objects);

/* A split() for the stream of such a file. */
hr_status hr_json_array_split(const hr_framed *source, hr_extent *extent, hr_block *block,
                              hr_error *err);
/* Its look_ahead(). */
hr_status hr_json_array_look_ahead(const hr_framed *source, hr_lookahead *ahead, hr_extent *extent,
                                   hr_block *block, hr_error *err);
