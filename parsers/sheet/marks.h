/* What is drawn over a picture: its masks, boxes, keypoints and the names of its classes. */
#pragma once

#include "parsers/sheet/painter.h"

/* Whether decode_mask has made the field. */
bool hr_is_decoded_mask(const hr_binder *binder, int slot);

bool hr_has_marks(const hr_subject *subject);
hr_status hr_marks_draw(const hr_subject *subject, const hr_sheet_cell *cell, hr_arena *arena,
                        hr_error *err);
