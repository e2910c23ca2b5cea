/* Under `names` every line of text is a record, so a header puts its file one out of step. */
#pragma once

#include "readers/files/pairing.h"

/* Adds a note if one of the open sources starts with a header, and another has none. */
hr_status hr_note_zipped_header(const hr_named_source *sources, size_t count, hr_error *err);
