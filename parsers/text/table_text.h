/* The input of a step that makes the fields of a table from text. */
#pragma once

#include "core/step/parser.h"

/* As hr_bind_input, with advice for a source that is a table already. */
hr_status hr_bind_table_text(hr_binder *binder, int *slot, hr_error *err);
