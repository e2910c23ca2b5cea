/* Notes on fields that look like targets, but follow no image. */
#pragma once

#include "core/step/parser.h"

/* Once all steps are bound. */
void hr_note_unfollowed(const hr_binder *binder);
/* Whether the sample has what keep_transform adds, by which a program can fit targets itself. */
bool hr_sample_keeps_transform(const hr_binder *binder);
