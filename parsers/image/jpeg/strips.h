/* Rows of MCUs as planes of samples, in a ring, and their way from there to RGB rows. */
#pragma once

#include "parsers/image/jpeg/kernels.h"
#include "parsers/image/render/render.h"

/* A lane without a block writes one so far before a plane's origin. */
#define HR_IDLE_SPACE 32

typedef struct hr_plane {
    int side;                  /* of a decoded block */
    int mcu_width, mcu_height; /* in samples */
    size_t stride;
    /* The first column's sample in the ring's first row. A whole MCU fits before it. */
    uint8_t *origin;
} hr_plane;

typedef struct hr_strips {
    /* The MCUs that the window needs, widened on the left to the start of a run. */
    int first_column, end_column, first_row, end_row;
    int ring_rows;
    hr_plane planes[3];

    /* Private. */
    const hr_jpeg_kernels *kernels;
    hr_render *render;
    bool halved_across, halved_down; /* chroma */
    bool smooth;                     /* its samples are interpolated, not repeated */
    int chroma_width, chroma_height;
    uint8_t *upsampled[2];
    int complete_rows, next_y;
} hr_strips;

/* For a render whose grid has that factor. False when out of memory. */
bool hr_strips_init(hr_strips *strips, const hr_frame *frame, int factor, int spacing,
                    const hr_jpeg_kernels *kernels, hr_render *render, hr_arena *arena);
/* Renders what it can, given that all rows of MCUs before `row` are complete. */
void hr_strips_flush(hr_strips *strips, int row);
/* The first row of MCUs for which the ring has no room yet. */
int hr_strips_room(const hr_strips *strips);

/* From a plane's origin to an MCU. */
static inline uint32_t hr_strips_offset(const hr_strips *strips, const hr_plane *plane, int column,
                                        int row)
{
    return (uint32_t)(row % strips->ring_rows * plane->mcu_height * plane->stride +
                      (size_t)(column - strips->first_column) * plane->mcu_width);
}
