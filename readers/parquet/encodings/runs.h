/* Parquet's hybrid of repeated and bit-packed runs, which holds levels, booleans and the indices
 * of dictionaries. Functions give false if it ends early or has a value that is too great. */
#pragma once

#include "readers/parquet/encodings/kernels.h"

/* A copy goes on from the same place. HR_PAD readable bytes must follow its input. */
typedef struct hr_runs {
    const uint8_t *at, *end; /* the runs after this one */
    const hr_page_kernels *kernels;
    int width;
    uint32_t limit;        /* all values are below it */
    size_t left;           /* of this run */
    uint32_t value;        /* of a repeated run */
    const uint8_t *packed; /* NULL in a repeated run */
    size_t position;       /* in a packed run */
} hr_runs;

/* `width` is at most 32. */
static inline hr_runs hr_runs_start(hr_bytes input, int width, uint32_t limit,
                                    const hr_page_kernels *kernels)
{
    return (hr_runs){.at = input.data,
                     .end = input.data + input.size,
                     .kernels = kernels,
                     .width = width,
                     .limit = limit};
}

/* One bare packed run. */
hr_runs hr_runs_start_packed(hr_bytes input, int width, uint32_t limit,
                             const hr_page_kernels *kernels);
/* Endless zeros. */
static inline hr_runs hr_runs_of_zeros(void)
{
    return (hr_runs){.limit = 1, .left = SIZE_MAX};
}

bool hr_runs_skip(hr_runs *runs, size_t count);
/* Whether there are `count` values for certain, which a packed last run and its padding leave open.
 */
bool hr_runs_have_exactly(hr_runs runs, size_t count);
/* Skips too, and counts how many of the values were `value`. */
bool hr_runs_count(hr_runs *runs, size_t count, uint32_t value, size_t *found);
/* Skips up to `most` values while they are in runs that repeat `value`, and returns how many. */
size_t hr_runs_skip_repeats(hr_runs *runs, size_t most, uint32_t value);
/* Of the next `*count` values, leaves in `*count` those that come before the zero which follows
 * `*zeros` others, and takes the zeros among them from `*zeros`. */
bool hr_runs_measure(hr_runs runs, size_t *count, int64_t *zeros);

bool hr_runs_read(hr_runs *runs, size_t count, uint32_t *to);
/* For a limit of at most 256. */
bool hr_runs_read_bytes(hr_runs *runs, size_t count, uint8_t *to);
/* Writes the items that the values name. */
bool hr_runs_look_up(hr_runs *runs, size_t count, const hr_item_table *table, void *to);
