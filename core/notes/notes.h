/* Notes for the user that any thread may add, also while a reader runs. */
#pragma once

#include "core/base/arena.h"
#include "core/base/buf.h"
#include "core/base/error.h"

typedef struct hr_notes hr_notes;

/* NULL when out of memory. */
hr_notes *hr_notes_create(hr_arena *arena);

/* Adds one line, unless there is one of the same `format`, which must be a literal: a thousand
 * shards with one fault give one note. Accepts NULL. */
__attribute__((cold)) HR_PRINTF(2, 3) void hr_note(hr_notes *notes, const char *format, ...);

/* Appends the lines that are new since the last call, on one thread at a time. Those that find no
 * memory wait for the next. */
void hr_notes_take(hr_notes *notes, hr_buf *lines);
