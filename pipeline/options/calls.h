/* The options that are written as calls, `parser_chain` and `format`, parsed and looked up. */
#pragma once

#include "core/source/source.h"

typedef struct hr_step_calls {
    hr_spec spec;
    const hr_parser *const *parsers; /* by call */
} hr_step_calls;

typedef struct hr_format_calls {
    hr_spec spec;                    /* no call, one for all sources, or one for each name */
    const hr_format *const *formats; /* by call; NULL where the format is to be detected */
} hr_format_calls;

/* The steps of `text`, which may be NULL, among the `known`, which end with NULL. A step that runs
 * `library` comes first, if that is given; it has no column. */
hr_status hr_step_calls_parse(const hr_parser *const *known, const char *library, const char *text,
                              hr_arena *arena, hr_step_calls *steps, hr_error *err);
/* `text` may be NULL. `names` is how many sources are read side by side. */
hr_status hr_format_calls_parse(const char *text, size_t names, hr_arena *arena,
                                hr_format_calls *formats, hr_error *err);
