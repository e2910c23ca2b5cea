/* Turning names into numbers: by their index in a table, or by their hash. */
#pragma once

#include "core/base/string_table.h"
#include "core/notes/notes.h"
#include "core/options/options.h"

/* Frozen: XXH3, 64 bits, seed 0. Users' ids depend on it. */
uint64_t hr_hash_text(hr_bytes text);

/* False when out of memory. */
bool hr_names_append(hr_string_table *table, hr_arena *arena, hr_strings names);
/* Notes two classes of a field that are the same text. */
hr_status hr_names_note_forms(const hr_string_table *classes, const char *field, hr_notes *notes,
                              hr_error *err);
/* The number of a class. An unknown name is HR_EDATA. */
hr_status hr_names_class(const hr_string_table *classes, hr_bytes name, int64_t *number,
                         hr_error *err);
