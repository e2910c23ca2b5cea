/* Taking all scans through one row of MCUs after another. So the coefficients stay in cache, and
 * memory grows with an image's width alone. */
#pragma once

#include "parsers/image/jpeg/progressive/checkpoints.h"
#include "parsers/image/render/render.h"

typedef struct hr_rows_job {
    const hr_script *script;
    const hr_jpeg_kernels *kernels;
    hr_render *render; /* NULL if no pixels are wanted */
    int factor;        /* of its grid */

    /* With `known`, only the runs that the window touches are decoded. Without, all are decoded and
     * checked, and `made`, unless it is NULL, gets their checkpoints. */
    const hr_checkpoint_layout *layout;
    const uint64_t *known;
    uint64_t *made;
} hr_rows_job;

/* Declines, perhaps after some rows, if what it decodes is damaged or beyond HR_COLUMN_LIMIT. Wrong
 * checkpoints give that or wrong pixels, and do no other harm. */
hr_jpeg_result hr_decode_rows(const hr_rows_job *job, hr_arena *arena);
