/* Text whose first step asks for a layout: a start past titles, and line ends inside quotes.
 *
 * Whether a line end is inside quotes depends on all that precedes it. So one quick pass at the
 * start finds the rows that straddle a range's border, and ranges can then be loaded in any order.
 */
#pragma once

#include "readers/framed/framed.h"

/* Asks the request's framer for each file's layout. */
hr_status hr_layouts_read(hr_framed *source, const hr_source_request *request, hr_error *err);
/* That pass, once the files are cut into ranges. */
hr_status hr_quoted_rows_find(hr_framed *source, hr_pool *pool, hr_error *err);
/* A split() for an extent that has quotes. */
hr_status hr_quoted_rows_split(const hr_framed *source, hr_extent *extent, hr_block *block,
                               hr_error *err);
