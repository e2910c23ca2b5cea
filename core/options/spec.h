/* The grammar of chains and formats: name(value, key=value) | name | ...
 * Values are words (numbers among them), quoted strings and [lists]. */
#pragma once

#include "core/base/arena.h"

typedef struct hr_literal hr_literal;
struct hr_literal {
    const char *text; /* NULL for a list */
    bool quoted;
    const hr_literal *items;
    size_t count;
    int column; /* from 1 */
};

typedef struct hr_argument {
    const char *key; /* NULL when positional */
    hr_literal value;
    int column;
} hr_argument;

typedef struct hr_arguments {
    const hr_argument *items;
    size_t count;
} hr_arguments;

typedef struct hr_call {
    const char *name;
    hr_arguments arguments;
    int column;
} hr_call;

typedef struct hr_spec {
    const hr_call *calls;
    size_t count;
} hr_spec;

/* Blank text has no calls. Errors start with "column N: ". */
hr_status hr_spec_parse(const char *text, hr_arena *arena, hr_spec *spec, hr_error *err);
/* Exactly one call. */
hr_status hr_call_parse(const char *text, hr_arena *arena, hr_call *call, hr_error *err);
hr_status hr_literal_parse(const char *text, hr_arena *arena, hr_literal *literal, hr_error *err);
