/* A painter draws one kind of field into a cell of the sheet. Another kind of picture is one more
 * painter, and a line in the list of sheet.c. */
#pragma once

#include "parsers/sheet/canvas.h"
#include "parsers/sheet/sheet.h"
#include "parsers/tensor/convert.h"

/* One field of one sample. */
typedef struct hr_subject {
    const hr_sheet_request *request;
    const hr_batch *batch;
    int64_t row;
    int slot; /* for the field's attributes */
    hr_tensor value;
    hr_size size; /* of its picture, before that is fitted into a cell */
} hr_subject;

typedef struct hr_sheet_cell {
    hr_canvas canvas;
    double step;      /* pixels of the subject's picture for one of the canvas */
    double low, high; /* the least and greatest value of all subjects; 0 and 255 for uint8 */
} hr_sheet_cell;

/* Cells of one size, and at one scale. */
typedef struct hr_sheet_grid {
    hr_size cell;
    int columns;
    double step;
} hr_sheet_grid;

typedef struct hr_painter {
    /* Sets `size`, if the subject is of its kind. The value is not empty. */
    bool (*measure)(hr_subject *subject);
    hr_status (*paint)(const hr_subject *subject, const hr_sheet_cell *cell, hr_error *err);
    /* Optional, for pictures that are no images. paint() then draws all of a cell, with its title
     * and in a range of its own. */
    hr_sheet_grid (*lay_out)(const hr_subject *subjects, int count);
} hr_painter;

extern const hr_painter hr_image_painter, hr_band_painter, hr_features_painter, hr_waveform_painter;

static inline double hr_number_at(const hr_tensor *value, size_t index)
{
    if (value->dtype == HR_UINT8) return ((const uint8_t *)value->data)[index];
    if (value->dtype == HR_FLOAT32) return ((const float *)value->data)[index];
    return hr_load_number(value->dtype,
                          (const uint8_t *)value->data + index * hr_item_size(value->dtype));
}
