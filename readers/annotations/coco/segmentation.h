/* An annotation's `segmentation` as an outline. Messages give the cause alone. */
#pragma once

#include "core/step/outlines.h"
#include "io/text/json_tape.h"

/* Each is filled apart, and may be as large as the image. */
#define HR_COCO_MAX_POLYGONS 4096

/* Appends the outline's body, which is empty for no polygons. */
hr_status hr_coco_read_segmentation(const hr_json_token *segmentation, hr_buf *body,
                                    hr_outline_kind *kind, hr_error *err);
/* The corners of the box around its polygons. False if it has none. */
bool hr_coco_polygons_box(const hr_json_token *segmentation, float box[4]);
