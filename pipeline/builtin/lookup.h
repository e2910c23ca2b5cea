/* Finding things in the lists of what is built in. */
#pragma once

#include "core/source/source.h"

/* NULL if there is none. */
const hr_parser *hr_parser_named(const char *name);
const hr_format *hr_format_named(const char *name);

/* The kinds of media that the parsers decode, and then those that nothing reads. */
const hr_media_kind *hr_media_kinds(void);
