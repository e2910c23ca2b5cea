/* Choosing among Arrow columns by name. `columns` is always a buffer of hr_arrow_column. */
#pragma once

#include "core/options/options.h"
#include "readers/arrow/columns.h"

/* NULL if there is none of that name. */
const hr_arrow_column *hr_arrow_find(const hr_buf *columns, const char *name);
/* Replaces the globs among the names with the columns that they match, copied into `arena`. */
hr_status hr_arrow_expand_globs(const hr_buf *columns, hr_strings *names, hr_arena *arena,
                                hr_error *err);
/* Fails if a name is that of neither a column nor a struct. */
hr_status hr_arrow_check_names(const hr_buf *columns, hr_strings names, hr_error *err);
/* Keeps the `wanted` in that order, or all if that is empty, but for those in `drop`. */
hr_status hr_arrow_choose(hr_buf *columns, hr_strings wanted, hr_strings drop, hr_error *err);
