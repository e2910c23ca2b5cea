/* Finding things in the lists of what is built in. */
#pragma once

#include "core/source/source.h"

/* NULL if there is none. */
const hr_parser *hr_parser_named(const char *name);
const hr_format *hr_format_named(const char *name);

/* The kinds of media that the parsers decode, and then those that nothing reads. */
const hr_media_kind *hr_media_kinds(void);
/* The same for a chain of these steps. It differs, and lies in `arena`, if they ask for a medium
 * that needs asking: the media that they decode are then the only ones whose files are samples.
 * NULL when out of memory. */
const hr_media_kind *hr_media_kinds_for(const hr_parser *const *steps, size_t count,
                                        hr_arena *arena);
