/* A picture of some samples side by side, for people to look at. */
#pragma once

#include "core/step/parser.h"
#include "core/tensor/batch.h"

#define HR_SHEET_MOST 256

typedef struct hr_sheet_request {
    const hr_binder *binder; /* of the chain that made the batches */
    hr_strings classes;
    hr_batch *const *batches; /* on the host */
    size_t count;
    int64_t samples; /* the most to draw, up to HR_SHEET_MOST */
    bool titles;
} hr_sheet_request;

/* See hr_reader_draw(). */
hr_status hr_sheet_draw(const hr_sheet_request *request, hr_batch **picture, hr_error *err);
