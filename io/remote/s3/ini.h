/* The lines of AWS's shared files, as Python's configparser sees them. */
#pragma once

#include "core/base/bytes.h"

/* Start with `{text}`. */
typedef struct hr_ini {
    hr_bytes rest;
    size_t indent; /* of the last line of hr_ini_next() */
} hr_ini;

/* The next line, trimmed, that is neither blank nor a comment. False at the end. */
bool hr_ini_next(hr_ini *ini, hr_bytes *line);
/* The same, if it is indented further: it continues a value, or is a nested setting. */
bool hr_ini_next_inner(hr_ini *ini, hr_bytes *line);
/* False unless the line is KEY = VALUE. */
bool hr_ini_split(hr_bytes line, hr_bytes *key, hr_bytes *value);
/* Whether the line is "[KIND NAME]", or with an empty `kind` "[NAME]". */
bool hr_ini_is_section(hr_bytes line, const char *kind, const char *name);
