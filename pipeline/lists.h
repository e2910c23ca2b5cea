/* What is built in. Each list ends with NULL. */
#pragma once

#include "core/source.h"

extern const hr_parser *const hr_parsers[];
extern const hr_format *const hr_formats[];
