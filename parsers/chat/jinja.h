/* Telling whether a model's Jinja template looks like a built-in one, without running it.
 *
 * A template's outline is all the text that it may write, in the order in which it stands there,
 * with "{bos_token}" for that variable and "{trim}" for that filter. It does not depend on layout,
 * quotes or the names of variables. Templates that write the same may still differ in outline,
 * and those of one outline may differ in their conditions. */
#pragma once

#include "parsers/chat/builtin.h"

typedef struct hr_jinja_verdict {
    bool is_alike; /* but for `without_system` */
    /* A whole system turn that stands in the template, as a default prompt does. May be empty. */
    hr_bytes without_system;
} hr_jinja_verdict;

/* False when out of memory. */
bool hr_jinja_compare(hr_bytes jinja, const hr_builtin_template *builtin, hr_arena *arena,
                      hr_jinja_verdict *verdict);
